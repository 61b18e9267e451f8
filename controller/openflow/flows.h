/* Flow programs: what each switch's table should hold, as plain data. reconcile.h brings a
 * switch to its program. */
#pragma once

#include "topologies/model/topology.h"

/* The only kind of flow that we use: a match, and one port or group to send on. It has no padding,
 * so that memcmp can compare flows. */
typedef struct {
    uint32_t priority;
    uint32_t in_port;     /* 0 for any */
    uint32_t destination; /* IPv4, in host byte order */
    uint32_t mask;        /* 0 for any frame, IPv4 or not */
    uint32_t output;
    uint32_t tag;      /* VLAN; 0 for any frame */
    uint32_t protocol; /* IP's, beside a mask; 0 for any */
    uint32_t group;    /* in place of `output`; or 0 */
    uint32_t salt;     /* of the group's hash */
} lb_flow;

#define LB_GROUP_PORTS (LB_MAX_ECMP_PORTS + 1)

/* A select group, which sends each connection to one of its ports. It has no padding either. */
typedef struct {
    uint32_t id;
    uint8_t ports[LB_GROUP_PORTS / 8]; /* a bit for each number */
} lb_group;

static inline bool lb_group_has_port(const lb_group *group, uint32_t port)
{
    return group->ports[port / 8] >> port % 8 & 1;
}

static inline void lb_group_add_port(lb_group *group, uint32_t port)
{
    group->ports[port / 8] |= 1U << port % 8;
}

/* Starts as {0}. */
typedef struct {
    lb_flow *flows;
    size_t count;
    lb_group *groups;
    size_t group_count;
} lb_flow_set;

void lb_flows_add(lb_flow_set *set, lb_flow flow);
/* A copy of the flows alone, in the order that lb_flows_contain needs. */
lb_flow_set lb_flows_sorted(const lb_flow_set *set);
bool lb_flows_contain(const lb_flow_set *sorted, const lb_flow *flow);
void lb_flows_add_group(lb_flow_set *set, const lb_group *group);
/* NULL if it has none with that id. */
const lb_group *lb_flows_group(const lb_flow_set *set, uint32_t id);
void lb_flows_clear(lb_flow_set *set);

/* Adds the program of a tree switch: down to each host below it, and up for the other hosts. */
void lb_flows_add_tree(lb_flow_set *set, const lb_topology *topology, uint32_t node);

/* The same for a switch in any shape: each host's shortest path. Under ECMP, TCP goes to a group
 * wherever there are several. */
void lb_flows_add_routes(lb_flow_set *set, const lb_topology *topology, uint32_t node);

/* Adds the cyclic AWG: host i's frames on wavelength w go to host (i + w) mod `hosts`. */
void lb_flows_add_awg(lb_flow_set *set, uint32_t hosts);

/* Adds a circuit between two of the optical switch's ports. */
void lb_flows_add_circuit(lb_flow_set *set, uint32_t port_a, uint32_t port_b);
