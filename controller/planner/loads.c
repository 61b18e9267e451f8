#include "controller/planner/loads.h"

#include <stdlib.h>
#include <sys/param.h>

#include "common/memory.h"

/* Link n of the tree is above node n. Its ways are 2n, upwards, and 2n + 1. Then come ports. */
void lb_trail_tree(lb_trail *trail, const lb_topology *topology, uint32_t from, uint32_t to)
{
    for (; from != to; from = topology->nodes[from].parent, to = topology->nodes[to].parent) {
        trail->ways[trail->count++] = 2 * from;
        trail->ways[trail->count++] = 2 * to + 1;
    }
}

void lb_trail_circuit(lb_trail *trail, const lb_topology *topology, uint32_t host, uint32_t port)
{
    trail->ways[trail->count++] =
        2 * (uint32_t)topology->tree_link_count + host * topology->optical.ports + port;
}

lb_trail lb_trail_of(const lb_topology *topology, uint32_t from, uint32_t to,
                     const lb_crossing *crossing)
{
    lb_trail trail = {0};
    lb_trail_tree(&trail, topology, from, crossing ? crossing->entry : to);
    if (crossing) {
        lb_trail_circuit(&trail, topology, crossing->entry, crossing->port);
        lb_trail_tree(&trail, topology, crossing->exit, to);
    }
    return trail;
}

lb_loads lb_loads_new(const lb_topology *topology, uint32_t phases)
{
    size_t tree = topology->tree_link_count;
    size_t count = 2 * tree + (size_t)topology->host_count * topology->optical.ports;
    lb_loads loads = {count, phases, lb_calloc(count, sizeof(double)),
                      lb_calloc(count * phases, sizeof(double))};
    for (size_t way = 0; way < count; way++) {
        uint64_t rate = topology->links[way < 2 * tree ? way / 2 : way - tree].wire.rate;
        loads.seconds_per_byte[way] = rate == LB_RATE_UNLIMITED ? 0 : 8 / (double)rate;
    }
    return loads;
}

void lb_loads_clear(lb_loads *loads)
{
    free(loads->seconds_per_byte);
    free(loads->seconds);
    *loads = (lb_loads){0};
}

void lb_loads_add(lb_loads *loads, const lb_trail *trail, uint32_t phase, double bytes)
{
    for (const uint32_t *way = trail->ways; way < trail->ways + trail->count; way++)
        loads->seconds[phase * loads->way_count + *way] += bytes * loads->seconds_per_byte[*way];
}

double lb_loads_most(const lb_loads *loads, uint32_t phase)
{
    double most = 0;
    for (size_t way = 0; way < loads->way_count; way++)
        most = MAX(most, loads->seconds[phase * loads->way_count + way]);
    return most;
}

double lb_loads_phased(const lb_loads *loads)
{
    double sum = 0;
    for (uint32_t phase = 0; phase < loads->phases; phase++)
        sum += lb_loads_most(loads, phase);
    return sum;
}

double lb_loads_overall(const lb_loads *loads)
{
    double most = 0;
    for (size_t way = 0; way < loads->way_count; way++) {
        double sum = 0;
        for (uint32_t phase = 0; phase < loads->phases; phase++)
            sum += loads->seconds[phase * loads->way_count + way];
        most = MAX(most, sum);
    }
    return most;
}

lb_loads lb_loads_of(const lb_topology *topology, const lb_demand *demand,
                     const lb_splits *steering)
{
    lb_loads loads = lb_loads_new(topology, demand->phases);
    lb_crossings crossings = lb_crossings_of(topology, steering->circuits, steering->circuit_count);
    for (size_t i = 0; i < demand->count; i++) {
        const lb_transfer *each = &demand->transfers[i];
        const lb_share *shares = NULL;
        size_t count =
            each->steerable ? lb_splits_shares(steering, each->from, each->to, &shares) : 0;
        double rest = 1;
        for (size_t k = 0; k < count; k++) {
            lb_trail trail = lb_trail_of(topology, each->from, each->to,
                                         lb_crossing_from(&crossings, shares[k].relay, each->to));
            lb_loads_add(&loads, &trail, each->phase, shares[k].share * each->bytes);
            rest -= shares[k].share;
        }
        lb_trail trail = lb_trail_of(topology, each->from, each->to, NULL);
        lb_loads_add(&loads, &trail, each->phase, rest * each->bytes);
    }
    free(crossings.all);
    return loads;
}
