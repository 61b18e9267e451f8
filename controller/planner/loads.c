#include "controller/planner/loads.h"

#include <stdlib.h>
#include <sys/param.h>

#include "common/memory.h"

static void add_route(lb_link_path *path, const lb_topology *topology, uint32_t from, uint32_t to)
{
    lb_packet_route route = lb_topology_route(topology, from, to);
    for (size_t i = 0; i < route.count; i++)
        path->links[path->count++] = route.directed_links[i];
}

/* Planning for a large tree spends much of its time here. Link n is the one above node n. */
void lb_link_path_add_tree(lb_link_path *path, const lb_topology *topology, uint32_t from,
                           uint32_t to)
{
    if (!topology->is_tree) {
        add_route(path, topology, from, to);
        return;
    }
    for (; from != to; from = topology->nodes[from].parent, to = topology->nodes[to].parent) {
        path->links[path->count++] = 2 * from;
        path->links[path->count++] = 2 * to + 1;
    }
}

void lb_link_path_add_circuit(lb_link_path *path, const lb_topology *topology, uint32_t host,
                              uint32_t port)
{
    path->links[path->count++] =
        2 * (uint32_t)topology->packet_link_count + host * topology->optical.ports + port;
}

void lb_link_path_set(lb_link_path *path, const lb_topology *topology, uint32_t from, uint32_t to,
                      const lb_crossing *crossing)
{
    path->count = 0;
    lb_link_path_add_tree(path, topology, from, crossing ? crossing->entry : to);
    if (crossing) {
        lb_link_path_add_circuit(path, topology, crossing->entry, crossing->port);
        lb_link_path_add_tree(path, topology, crossing->exit, to);
    }
}

lb_loads lb_loads_new(const lb_topology *topology, uint32_t phases)
{
    size_t tree = topology->packet_link_count;
    size_t count = 2 * tree + (size_t)topology->host_count * topology->optical.ports;
    lb_loads loads = {count, phases, lb_calloc(count, sizeof(double)),
                      lb_calloc(count * phases, sizeof(double))};
    for (size_t link = 0; link < count; link++) {
        const lb_link_parameters *parameters =
            link < 2 * tree ? lb_directed_link_parameters(topology, (uint32_t)link)
                            : &topology->optical.parameters;
        loads.seconds_per_byte[link] = lb_link_byte_time(parameters) / LB_SECOND;
    }
    return loads;
}

void lb_loads_clear(lb_loads *loads)
{
    free(loads->seconds_per_byte);
    free(loads->seconds);
    *loads = (lb_loads){0};
}

void lb_loads_add(lb_loads *loads, const lb_link_path *path, uint32_t phase, double bytes)
{
    for (const uint32_t *link = path->links; link < path->links + path->count; link++)
        loads->seconds[phase * loads->link_count + *link] += bytes * loads->seconds_per_byte[*link];
}

double lb_loads_max(const lb_loads *loads, uint32_t phase)
{
    double max = 0;
    for (size_t link = 0; link < loads->link_count; link++)
        max = MAX(max, loads->seconds[phase * loads->link_count + link]);
    return max;
}

double lb_loads_phased(const lb_loads *loads)
{
    double sum = 0;
    for (uint32_t phase = 0; phase < loads->phases; phase++)
        sum += lb_loads_max(loads, phase);
    return sum;
}

double lb_loads_overall(const lb_loads *loads)
{
    double max = 0;
    for (size_t link = 0; link < loads->link_count; link++) {
        double sum = 0;
        for (uint32_t phase = 0; phase < loads->phases; phase++)
            sum += loads->seconds[phase * loads->link_count + link];
        max = MAX(max, sum);
    }
    return max;
}

lb_loads lb_loads_of(const lb_topology *topology, const lb_demand *demand, const lb_splits *splits)
{
    lb_loads loads = lb_loads_new(topology, demand->phases);
    lb_crossings crossings = lb_crossings_of(topology, splits->circuits, splits->circuit_count);
    for (size_t i = 0; i < demand->count; i++) {
        const lb_transfer *each = &demand->transfers[i];
        const lb_share *shares = NULL;
        size_t count = each->eligibility == LB_ANY_ROUTE
                           ? lb_splits_shares(splits, each->from, each->to, &shares)
                           : 0;
        double rest = 1;
        lb_link_path path;
        for (size_t k = 0; k < count; k++) {
            lb_link_path_set(&path, topology, each->from, each->to,
                             lb_crossing_from(&crossings, shares[k].relay, each->to));
            lb_loads_add(&loads, &path, each->phase, shares[k].share * each->bytes);
            rest -= shares[k].share;
        }
        const lb_crossing *direct = each->eligibility == LB_DIRECT_CIRCUIT
                                        ? lb_crossing_between(&crossings, each->from, each->to)
                                        : NULL;
        lb_link_path_set(&path, topology, each->from, each->to, direct);
        lb_loads_add(&loads, &path, each->phase, rest * each->bytes);
    }
    free(crossings.all);
    return loads;
}
