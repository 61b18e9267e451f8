/* Flow programs: what each switch's table should hold, as plain data. reconcile.h brings a
 * switch to its program. */
#pragma once

#include "topologies/model/topology.h"

/* The only kind of flow that we use: a match, and one port to send on. It has no padding, so
 * that memcmp can compare flows. */
typedef struct {
    uint32_t priority;
    uint32_t in_port;     /* 0 for any */
    uint32_t destination; /* IPv4, in host byte order */
    uint32_t mask;        /* 0 for any frame, IPv4 or not */
    uint32_t output;
    uint32_t tag; /* VLAN; 0 for any frame */
} lb_flow;

/* Starts as {0}. */
typedef struct {
    lb_flow *flows;
    size_t count;
} lb_flow_set;

void lb_flows_add(lb_flow_set *set, lb_flow flow);
bool lb_flows_contain(const lb_flow_set *set, const lb_flow *flow);
void lb_flows_clear(lb_flow_set *set);

/* Adds the program of a tree switch: down to each host below it, and up for the other hosts. */
void lb_flows_add_tree(lb_flow_set *set, const lb_topology *topology, uint32_t node);

/* The same for a switch in any shape: each host's shortest path. */
void lb_flows_add_routes(lb_flow_set *set, const lb_topology *topology, uint32_t node);

/* Adds the cyclic AWG: host i's frames on wavelength w go to host (i + w) mod `hosts`. */
void lb_flows_add_awg(lb_flow_set *set, uint32_t hosts);

/* Adds a circuit between two of the optical switch's ports. */
void lb_flows_add_circuit(lb_flow_set *set, uint32_t port_a, uint32_t port_b);
