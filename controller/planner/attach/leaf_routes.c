/* Routes over circuits between leaves. A leaf that has circuits to a host's leaf sends all that is
 * for that host over one of them, also what merely passes through it. The hosts of the far leaf
 * take those circuits in turn. So a packet crosses at most one circuit, and cannot loop. */
#include "controller/planner/attach/fabric.h"
#include "topologies/model/routing.h"

static uint32_t next(const lb_fabric *fabric, uint32_t node, uint32_t target)
{
    const lb_leaf *leaf = &fabric->topology->leaves[lb_topology_leaf(fabric->topology, target)];
    const uint32_t *exits = NULL;
    size_t count = lb_fabric_exits(fabric, node, &exits);
    for (; count > 0 && lb_fabric_neighbour(fabric, *exits) != leaf->node; count--)
        exits++;
    while (count > 0 && lb_fabric_neighbour(fabric, exits[count - 1]) != leaf->node)
        count--;
    /* A leaf that has lost its link to the host sends the host's packets away, and perhaps here. */
    if (count == 0 || lb_routing_avoids(fabric->topology, fabric->topology->host_links[target] / 2))
        return LB_NO_DIRECTED_LINK;
    size_t position = 0;
    while (leaf->hosts[position] != target)
        position++;
    return exits[position % count];
}

static bool route(const lb_fabric *fabric, uint32_t from, uint32_t to, lb_packet_route *route)
{
    const lb_topology *topology = fabric->topology;
    *route = lb_topology_route(topology, from, to);
    for (size_t i = 1; i < route->count && i + 3 <= LB_MAX_HOPS; i++) {
        uint32_t link =
            next(fabric, lb_directed_link_source(topology, route->directed_links[i])->node, to);
        if (link == LB_NO_DIRECTED_LINK)
            continue;
        route->count = i;
        lb_fabric_cross(fabric, link, route);
        route->directed_links[route->count++] = topology->host_links[to] ^ 1;
        return true;
    }
    return false;
}

const lb_fabric_ops lb_leaf_routes = {.next = next, .route = route};
