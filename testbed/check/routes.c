#include "testbed/check/routes.h"

#include <math.h>
#include <sys/param.h>

lb_probe_route lb_probe_route_between(const lb_topology *topology, uint32_t from, uint32_t to)
{
    return (lb_probe_route){from, to, LB_TREE_NETWORK + from + 1, LB_TREE_NETWORK + to + 1,
                            lb_topology_route(topology, from, to)};
}

lb_probe_route lb_probe_route_direct(const lb_topology *topology, uint32_t from, uint32_t to)
{
    lb_probe_route route = {
        from, to, LB_DIRECT_NETWORK + from + 1, LB_DIRECT_NETWORK + to + 1, {0}};
    for (uint32_t next = lb_topology_next_hop(topology, from, to); next != LB_NO_DIRECTED_LINK;
         next =
             lb_topology_next_hop(topology, lb_directed_link_source(topology, next ^ 1)->node, to))
        route.hops.directed_links[route.hops.count++] = next;
    return route;
}

lb_probe_route lb_probe_route_optical(const lb_topology *topology, const lb_link *from,
                                      const lb_link *to)
{
    lb_packet_route hops = {
        2, {2 * (uint32_t)(from - topology->links), 2 * (uint32_t)(to - topology->links) + 1}};
    return (lb_probe_route){from->lower.node, to->lower.node, from->lower.address,
                            to->lower.address, hops};
}

lb_probe_route lb_probe_route_nearest(const lb_topology *topology, uint32_t pair)
{
    uint32_t hosts = topology->host_count;
    uint32_t distance = pair / hosts / 2 + 1;
    uint32_t from = pair % hosts;
    return lb_probe_route_between(
        topology, from, (from + (pair / hosts % 2 ? hosts - distance : distance)) % hosts);
}

lb_route_cost lb_route_part_cost(const lb_topology *topology, const lb_packet_route *hops,
                                 size_t first, size_t end)
{
    lb_route_cost cost = {.rate = INFINITY, .survival = 1, .queue = INFINITY};
    for (size_t i = first; i < end; i++) {
        const lb_link_parameters *parameters =
            lb_directed_link_parameters(topology, hops->directed_links[i]);
        double rate = parameters->rate == LB_RATE_UNLIMITED ? INFINITY : (double)parameters->rate;
        cost.rate = MIN(cost.rate, rate);
        cost.bit_time += 1 / rate;
        cost.delay += (double)parameters->delay / LB_SECOND;
        cost.jitter += (double)parameters->jitter / LB_SECOND;
        cost.survival *= 1 - parameters->loss;
        cost.queue = MIN(cost.queue, (double)lb_link_parameters_queue(parameters));
    }
    return cost;
}

lb_route_cost lb_route_cost_of(const lb_topology *topology, const lb_packet_route *hops)
{
    return lb_route_part_cost(topology, hops, 0, hops->count);
}

double lb_tcp_bits(const lb_topology *topology, uint64_t bytes)
{
    double frame = topology->mtu + LB_ETHERNET_HEADER;
    return 8 * (double)bytes * frame / (frame - LB_TCP_ACKNOWLEDGEMENT);
}
