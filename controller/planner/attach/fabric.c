#include "controller/planner/attach/fabric.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/memory.h"
#include "controller/planner/attach/planning.h"

static const lb_fabric_ops *ops_of(const lb_fabric *fabric)
{
    return lb_planning_of(fabric->topology)->routes;
}

static uint32_t *exits_of(const lb_fabric *fabric, uint32_t node)
{
    const lb_topology *topology = fabric->topology;
    return &fabric->exits[topology->nodes[node].first_optical_link - topology->optical.first_link];
}

uint32_t lb_fabric_neighbour(const lb_fabric *fabric, uint32_t link)
{
    uint32_t partner = lb_fabric_partner(fabric, link);
    return partner == LB_NO_DIRECTED_LINK ? LB_NO_NODE
                                          : fabric->topology->links[partner / 2].lower.node;
}

static void add_end(lb_fabric *fabric, const lb_circuit_ends *circuit, size_t end)
{
    const lb_topology *topology = fabric->topology;
    uint32_t node = circuit->hosts[end];
    uint32_t link = topology->nodes[node].first_optical_link + circuit->ports[end];
    fabric->partners[link - topology->optical.first_link] =
        2 * (topology->nodes[circuit->hosts[!end]].first_optical_link + circuit->ports[!end]);
    uint32_t *exits = exits_of(fabric, node);
    uint32_t place = fabric->exit_counts[node]++;
    for (; place > 0 && lb_fabric_neighbour(fabric, exits[place - 1]) > circuit->hosts[!end];
         place--)
        exits[place] = exits[place - 1];
    exits[place] = 2 * link;
}

lb_fabric lb_fabric_of(const lb_topology *topology, const lb_circuit_ends *circuits, size_t count)
{
    size_t links = topology->optical.link_count;
    lb_fabric fabric = {.topology = topology,
                        .partners = lb_calloc(links, sizeof(uint32_t)),
                        .exits = lb_calloc(links, sizeof(uint32_t)),
                        .exit_counts = lb_calloc(topology->node_count, sizeof(uint32_t))};
    memset(fabric.partners, 0xff, links * sizeof *fabric.partners);
    for (size_t i = 0; i < 2 * count; i++)
        add_end(&fabric, &circuits[i / 2], i % 2);
    if (ops_of(&fabric)->prepare)
        ops_of(&fabric)->prepare(&fabric);
    return fabric;
}

lb_fabric lb_fabric_of_splits(const lb_topology *topology, const lb_splits *splits)
{
    uint32_t *used = lb_calloc(topology->node_count, sizeof *used);
    lb_circuit_ends *ends = lb_calloc(splits->circuit_count + 1, sizeof *ends);
    for (size_t i = 0; i < splits->circuit_count; i++) {
        lb_host_pair pair = splits->circuits[i];
        ends[i] = (lb_circuit_ends){{pair.a, pair.b}, {used[pair.a], used[pair.b]}};
        used[pair.a]++;
        used[pair.b]++;
    }
    lb_fabric fabric = lb_fabric_of(topology, ends, splits->circuit_count);
    free(ends);
    free(used);
    return fabric;
}

void lb_fabric_clear(lb_fabric *fabric)
{
    free(fabric->partners);
    free(fabric->exits);
    free(fabric->exit_counts);
    free(fabric->hops);
    free(fabric->next);
    *fabric = (lb_fabric){0};
}

size_t lb_fabric_exits(const lb_fabric *fabric, uint32_t node, const uint32_t **first)
{
    *first = fabric->exit_counts[node] ? exits_of(fabric, node) : fabric->exits;
    return fabric->exit_counts[node];
}

void lb_fabric_cross(const lb_fabric *fabric, uint32_t link, lb_packet_route *route)
{
    route->directed_links[route->count++] = link;
    route->directed_links[route->count++] = lb_fabric_partner(fabric, link) ^ 1;
}

uint32_t lb_fabric_target_count(const lb_topology *topology)
{
    return topology->host_count * MAX(topology->optical.ports, 1);
}

uint32_t lb_fabric_target_address(const lb_topology *topology, uint32_t target)
{
    return lb_attachment_of(topology)->at_hosts
               ? topology->links[topology->optical.first_link + target].lower.address
               : LB_TREE_NETWORK + target + 1;
}

uint32_t lb_fabric_next(const lb_fabric *fabric, uint32_t node, uint32_t target)
{
    return ops_of(fabric)->next(fabric, node, target);
}

bool lb_fabric_route(const lb_fabric *fabric, uint32_t from, uint32_t to, lb_packet_route *route)
{
    route->count = 0;
    return from != to && ops_of(fabric)->route(fabric, from, to, route);
}
