#include "testbed/check/routes.h"

#include <math.h>
#include <sys/param.h>

lb_course lb_course_between(const lb_topology *topology, uint32_t from, uint32_t to)
{
    return (lb_course){from, to, LB_TREE_NETWORK + from + 1, LB_TREE_NETWORK + to + 1,
                       lb_topology_route(topology, from, to)};
}

lb_course lb_course_direct(const lb_topology *topology, uint32_t from, uint32_t to)
{
    lb_course course = {from, to, LB_DIRECT_NETWORK + from + 1, LB_DIRECT_NETWORK + to + 1, {0}};
    for (uint32_t way = lb_topology_next_hop(topology, from, to); way != LB_NO_DIRECTED_LINK;
         way = lb_topology_next_hop(topology, lb_directed_link_source(topology, way ^ 1)->node, to))
        course.way.ways[course.way.count++] = way;
    return course;
}

lb_course lb_course_optical(const lb_topology *topology, const lb_link *from, const lb_link *to)
{
    lb_packet_route way = {
        2, {2 * (uint32_t)(from - topology->links), 2 * (uint32_t)(to - topology->links) + 1}};
    return (lb_course){from->lower.node, to->lower.node, from->lower.address, to->lower.address,
                       way};
}

lb_course lb_course_nearest(const lb_topology *topology, uint32_t pair)
{
    uint32_t hosts = topology->host_count;
    uint32_t distance = pair / hosts / 2 + 1;
    uint32_t from = pair % hosts;
    return lb_course_between(topology, from,
                             (from + (pair / hosts % 2 ? hosts - distance : distance)) % hosts);
}

lb_way_cost lb_part_cost_of(const lb_topology *topology, const lb_packet_route *way, size_t first,
                            size_t end)
{
    lb_way_cost cost = {.rate = INFINITY, .survival = 1, .queue = INFINITY};
    for (size_t i = first; i < end; i++) {
        const lb_link_parameters *wire = &topology->links[way->ways[i] / 2].wire;
        double rate = wire->rate == LB_RATE_UNLIMITED ? INFINITY : (double)wire->rate;
        cost.rate = MIN(cost.rate, rate);
        cost.bit_time += 1 / rate;
        cost.delay += (double)wire->delay / LB_SECOND;
        cost.jitter += (double)wire->jitter / LB_SECOND;
        cost.survival *= 1 - wire->loss;
        cost.queue = MIN(cost.queue, (double)lb_link_parameters_queue(wire));
    }
    return cost;
}

lb_way_cost lb_way_cost_of(const lb_topology *topology, const lb_packet_route *way)
{
    return lb_part_cost_of(topology, way, 0, way->count);
}

double lb_tcp_bits(const lb_topology *topology, uint64_t bytes)
{
    double frame = topology->mtu + LB_ETHERNET_HEADER;
    return 8 * (double)bytes * frame / (frame - LB_TCP_ACKNOWLEDGEMENT);
}
