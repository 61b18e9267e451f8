#include "controller/optical/switching.h"

#include <stdlib.h>

#include "common/memory.h"

#define PRIORITY 250

static bool lingers(const lb_circuit_table *table, const lb_circuit *circuit)
{
    return lb_circuit_is_routed_over(table, circuit) ||
           (circuit->drain.is_on && !lb_circuit_is_cut(table, circuit));
}

static bool is_fixed(const lb_circuit_table *table, const lb_circuit *circuit)
{
    return lb_circuit_is_routed_over(table, circuit) && lb_circuit_is_fixed(circuit);
}

static lb_fabric fabric_of(const lb_circuit_table *table,
                           bool (*counts)(const lb_circuit_table *, const lb_circuit *))
{
    lb_circuit_ends *ends = lb_calloc(table->count + 1, sizeof *ends);
    size_t count = 0;
    for (const lb_circuit *each = table->circuits; each < table->circuits + table->count; each++)
        if (counts(table, each))
            ends[count++] = (lb_circuit_ends){{each->hosts[0], each->hosts[1]},
                                              {each->ports[0], each->ports[1]}};
    lb_fabric fabric = lb_fabric_of(table->topology, ends, count);
    free(ends);
    return fabric;
}

lb_switching lb_switching_of(const lb_circuit_table *table)
{
    return (lb_switching){fabric_of(table, lb_circuit_is_routed_over), fabric_of(table, lingers),
                          fabric_of(table, is_fixed)};
}

void lb_switching_clear(lb_switching *switching)
{
    lb_fabric_clear(&switching->working);
    lb_fabric_clear(&switching->lingering);
    lb_fabric_clear(&switching->fixed);
}

/* A packet that follows a lingering flow gets nearer, or comes to a block that has a working one.
 * From there on all have, so there is no loop. */
void lb_switching_add_flows(const lb_switching *switching, uint32_t node, lb_flow_set *program)
{
    const lb_topology *topology = switching->working.topology;
    for (uint32_t target = 0; target < lb_fabric_target_count(topology); target++) {
        uint32_t link = lb_fabric_next(&switching->working, node, target);
        if (link == LB_NO_DIRECTED_LINK && topology->nodes[node].kind == LB_NODE_BLOCK)
            link = lb_fabric_next(&switching->lingering, node, target);
        if (link != LB_NO_DIRECTED_LINK)
            lb_flows_add(program,
                         (lb_flow){.priority = PRIORITY,
                                   .destination = lb_fabric_target_address(topology, target),
                                   .mask = UINT32_MAX,
                                   .output = lb_directed_link_source(topology, link)->port});
    }
}

/* Its addresses are 0 if no circuits lead there. */
static lb_route route_between(const lb_fabric *fabric, uint32_t from, uint32_t to)
{
    const lb_link *links = fabric->topology->links;
    lb_packet_route route;
    if (!lb_fabric_route(fabric, from, to, &route))
        return (lb_route){0};
    return (lb_route){.local = links[route.directed_links[0] / 2].lower.address,
                      .remote = links[route.directed_links[route.count - 1] / 2].lower.address};
}

/* A rank is to leave, in good order, any two ports that are still joined but no longer offered. */
static void add_draining(const lb_switching *switching, lb_host_pair hosts, lb_route_table *table)
{
    const lb_topology *topology = switching->working.topology;
    uint32_t ports = topology->optical.ports;
    lb_route offered = route_between(&switching->working, hosts.a, hosts.b);
    for (uint32_t i = 0; i < ports * ports; i++) {
        uint32_t near = hosts.a * ports + i / ports;
        uint32_t far = hosts.b * ports + i % ports;
        uint32_t link = 2 * ((uint32_t)topology->optical.first_link + near);
        bool is_direct = lb_fabric_partner(&switching->lingering, link) ==
                         2 * (topology->optical.first_link + far);
        bool goes = is_direct ? lb_fabric_partner(&switching->working, link) == LB_NO_DIRECTED_LINK
                              : lb_fabric_blocks_join(&switching->lingering, near, far);
        lb_route route = {.local = lb_fabric_target_address(topology, near),
                          .remote = lb_fabric_target_address(topology, far)};
        if (!goes || (route.local == offered.local && route.remote == offered.remote))
            continue;
        table->draining = lb_grown(table->draining, table->draining_count, sizeof route);
        table->draining[table->draining_count++] = route;
    }
}

void lb_switching_add_routes(const lb_switching *switching, uint32_t here, const uint32_t *hosts,
                             uint32_t ranks, lb_route_table *table)
{
    const lb_topology *topology = switching->working.topology;
    if (!lb_attachment_of(topology)->at_hosts)
        return;
    bool *seen = lb_calloc(topology->host_count, sizeof *seen);
    if (table->own)
        table->own = lb_realloc(table->own, ranks + 1, sizeof(lb_route));
    for (uint32_t to = 0; to < ranks; to++) {
        if (!seen[hosts[to]] && hosts[to] != here)
            add_draining(switching, (lb_host_pair){here, hosts[to]}, table);
        seen[hosts[to]] = true;
        lb_route route = route_between(&switching->working, here, hosts[to]);
        if (!route.remote)
            continue;
        route.to = route.via = to;
        table->routes[table->count++] = route;
        route.parts = LB_ROUTE_PARTS;
        if (table->own)
            table->own[table->own_count++] = route;
    }
    free(seen);
}
