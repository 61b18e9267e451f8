/* The ways between hosts, and what the topology's file says that they do to a frame. */
#pragma once

#include "topologies/model/topology.h"

typedef struct {
    uint32_t from, to;
    uint32_t from_address, to_address;
    lb_packet_route hops;
} lb_probe_route;

/* On the packet network. */
lb_probe_route lb_probe_route_between(const lb_topology *topology, uint32_t from, uint32_t to);

/* On the direct links beside a tree. Its way is empty if they do not lead there. */
lb_probe_route lb_probe_route_direct(const lb_topology *topology, uint32_t from, uint32_t to);

/* Over a circuit between two optical links. */
lb_probe_route lb_probe_route_optical(const lb_topology *topology, const lb_link *from, const lb_link *to);

/* The pairs of hosts on the packet network, the nearest first, for `pair` from 0 to below their
 * number, which is hosts * (hosts - 1). */
lb_probe_route lb_probe_route_nearest(const lb_topology *topology, uint32_t pair);

/* Of some links in a row. Times are seconds. */
typedef struct {
    double rate;     /* of the slowest, in bits a second; INFINITY if there is no limit */
    double bit_time; /* for which all of them together are busy with a bit */
    double delay, jitter;
    double survival; /* a frame's chance */
    double queue;    /* the shortest, in bytes */
} lb_route_cost;

/* Of the way's links from `first` to before `end`; or of all. */
lb_route_cost lb_route_part_cost(const lb_topology *topology, const lb_packet_route *hops, size_t first,
                            size_t end);
lb_route_cost lb_route_cost_of(const lb_topology *topology, const lb_packet_route *hops);

/* What a frame takes that meets no other, on average. */
static inline double lb_route_latency(lb_route_cost cost, uint32_t frame)
{
    return cost.delay + 8 * cost.bit_time * frame;
}

static inline bool lb_route_is_random(lb_route_cost cost)
{
    return cost.jitter > 0 || cost.survival < 1;
}

/* Bits on the wire for so many bytes of TCP's. */
double lb_tcp_bits(const lb_topology *topology, uint64_t bytes);
