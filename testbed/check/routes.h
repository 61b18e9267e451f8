/* The routes between probes, and what the topology's file says that they do to a frame. These are
 * the predictions that measurements are compared with. */
#pragma once

#include "topologies/model/topology.h"

typedef struct {
    uint32_t from, to; /* hosts */
    uint32_t from_address, to_address;
    lb_packet_route hops;
} lb_probe_route;

/* On the packet network. */
lb_probe_route lb_probe_route_between(const lb_topology *topology, uint32_t from, uint32_t to);

/* Whether a tree has direct links beside it, which are a second IP network. */
static inline bool lb_has_direct_network(const lb_topology *topology)
{
    return topology->is_tree && topology->routing.link_count > 0;
}

/* On those links. It has no hops if they do not lead there. */
lb_probe_route lb_probe_route_direct(const lb_topology *topology, uint32_t from, uint32_t to);

/* Over a circuit between two optical links. */
lb_probe_route lb_probe_route_optical(const lb_topology *topology, const lb_link *from,
                                      const lb_link *to);

/* Enumerates the routes on the packet network, first those between hosts with close numbers. `pair`
 * is from 0 to below hosts * (hosts - 1). */
lb_probe_route lb_probe_route_nearest(const lb_topology *topology, uint32_t pair);

/* Of some links in a row. Times are seconds. */
typedef struct {
    double rate;     /* of the slowest, in bits a second; INFINITY if there is no limit */
    double bit_time; /* the sum of the times that each takes to send a bit */
    double delay, jitter;
    double survival; /* the chance that a frame is not lost */
    double queue;    /* the shortest, in bytes */
} lb_route_cost;

lb_route_cost lb_route_cost_of(const lb_topology *topology, const lb_packet_route *hops);

/* Of the hops from `first` to before `end`. */
lb_route_cost lb_route_part_cost(const lb_topology *topology, const lb_packet_route *hops,
                                 size_t first, size_t end);

/* The mean time that a frame of so many bytes takes on idle links. */
static inline double lb_route_latency(lb_route_cost cost, uint32_t frame)
{
    return cost.delay + 8 * cost.bit_time * frame;
}

static inline bool lb_route_is_random(lb_route_cost cost)
{
    return cost.jitter > 0 || cost.survival < 1;
}

/* The bits that a link carries, headers included, for so many bytes of TCP payload. */
double lb_tcp_bits(const lb_topology *topology, uint64_t bytes);
