#include "controller/planner/traffic_splits.h"

#include <stdlib.h>

#include "common/memory.h"
#include "controller/planner/sorting.h"

void lb_splits_add_circuit(lb_splits *splits, lb_host_pair circuit)
{
    splits->circuits = lb_realloc(splits->circuits, splits->circuit_count + 1, sizeof circuit);
    splits->circuits[splits->circuit_count++] = circuit;
}

void lb_splits_add_share(lb_splits *splits, lb_share share)
{
    splits->shares = lb_grown(splits->shares, splits->share_count, sizeof share);
    splits->shares[splits->share_count++] = share;
}

static int compare_shares(const void *one, const void *other)
{
    const lb_share *a = one;
    const lb_share *b = other;
    return lb_compare_keys((uint64_t[]){a->from, a->to, a->relay},
                           (uint64_t[]){b->from, b->to, b->relay}, 3);
}

void lb_splits_sort(lb_splits *splits)
{
    if (splits->share_count > 0)
        qsort(splits->shares, splits->share_count, sizeof(lb_share), compare_shares);
}

void lb_splits_clear(lb_splits *splits)
{
    free(splits->circuits);
    free(splits->shares);
    lb_schedule_clear(&splits->schedule);
    *splits = (lb_splits){0};
}

lb_splits lb_splits_circuits_of(const lb_splits *splits)
{
    lb_splits copy = {0};
    for (size_t i = 0; i < splits->circuit_count; i++)
        lb_splits_add_circuit(&copy, splits->circuits[i]);
    return copy;
}

bool lb_splits_has(const lb_splits *splits, lb_host_pair circuit)
{
    for (size_t i = 0; i < splits->circuit_count; i++)
        if (lb_same_hosts(splits->circuits[i], circuit))
            return true;
    return false;
}

size_t lb_splits_count(const lb_splits *splits, lb_host_pair circuit)
{
    size_t count = 0;
    for (size_t i = 0; i < splits->circuit_count; i++)
        count += lb_same_hosts(splits->circuits[i], circuit);
    return count;
}

static size_t share_from(const lb_splits *splits, uint32_t from, uint32_t to)
{
    return lb_lower_bound(&(lb_share){.from = from, .to = to}, splits->shares, splits->share_count,
                          sizeof(lb_share), compare_shares);
}

size_t lb_splits_shares(const lb_splits *splits, uint32_t from, uint32_t to, const lb_share **first)
{
    size_t begin = share_from(splits, from, to);
    *first = splits->shares ? &splits->shares[begin] : NULL;
    return share_from(splits, from, to + 1) - begin;
}

static int compare_crossings(const void *one, const void *other)
{
    const lb_crossing *a = one;
    const lb_crossing *b = other;
    return lb_compare_keys((uint64_t[]){a->leaves[0], a->leaves[1], a->entry, a->exit, a->circuit},
                           (uint64_t[]){b->leaves[0], b->leaves[1], b->entry, b->exit, b->circuit},
                           5);
}

lb_crossings lb_crossings_of(const lb_topology *topology, const lb_host_pair *circuits,
                             size_t count)
{
    lb_crossings crossings = {topology, lb_calloc(2 * count + 1, sizeof(lb_crossing)), 2 * count};
    uint32_t *ports = lb_calloc(topology->host_count, sizeof *ports);
    for (uint32_t i = 0; i < 2 * count; i++) {
        uint32_t entry = i % 2 ? circuits[i / 2].b : circuits[i / 2].a;
        uint32_t exit = i % 2 ? circuits[i / 2].a : circuits[i / 2].b;
        crossings.all[i] =
            (lb_crossing){{lb_topology_leaf(topology, entry), lb_topology_leaf(topology, exit)},
                          entry,
                          exit,
                          i / 2,
                          ports[entry]++};
    }
    free(ports);
    qsort(crossings.all, crossings.count, sizeof(lb_crossing), compare_crossings);
    return crossings;
}

static size_t crossing_from(const lb_crossings *crossings, uint32_t near, uint32_t far,
                            uint32_t entry)
{
    return lb_lower_bound(&(lb_crossing){.leaves = {near, far}, .entry = entry}, crossings->all,
                          crossings->count, sizeof(lb_crossing), compare_crossings);
}

size_t lb_crossings_between(const lb_crossings *crossings, uint32_t from, uint32_t to,
                            const lb_crossing **first)
{
    uint32_t near = lb_topology_leaf(crossings->topology, from);
    uint32_t far = lb_topology_leaf(crossings->topology, to);
    size_t begin = crossing_from(crossings, near, far, 0);
    *first = &crossings->all[begin];
    return crossing_from(crossings, near, far + 1, 0) - begin;
}

const lb_crossing *lb_crossing_from(const lb_crossings *crossings, uint32_t relay, uint32_t to)
{
    uint32_t near = lb_topology_leaf(crossings->topology, relay);
    uint32_t far = lb_topology_leaf(crossings->topology, to);
    const lb_crossing *chosen = NULL;
    for (size_t i = crossing_from(crossings, near, far, relay); i < crossings->count; i++) {
        const lb_crossing *each = &crossings->all[i];
        if (each->entry != relay || each->leaves[1] != far)
            break;
        chosen = (!chosen && near != far) || each->exit == to ? each : chosen;
    }
    return chosen;
}

const lb_crossing *lb_crossing_between(const lb_crossings *crossings, uint32_t from, uint32_t to)
{
    const lb_crossing *crossing = lb_crossing_from(crossings, from, to);
    return crossing && crossing->exit == to ? crossing : NULL;
}
