/* The greatest of a phase's loads is approached by their k-norm. Each pair in turn takes its bytes
 * off the links, and puts them back part by part where that raises the norms least. */
#include "controller/planner/optimise_splits.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/memory.h"

#define PARTS 8
#define MAX_RELAYS 32 /* that one pair weighs */
/* A relay's port idles while frames arrive whole and acknowledgements return, and so carries about
 * three quarters of its rate. */
#define RELAYING 1.3
/* How much lighter a further relay must be. Frames that are spread over many all arrive late. */
#define FURTHER_RELAY 1.4

/* Each sweep's k is 2 to this power. */
static const int squarings[] = {1, 2, 3, 3, 4, 4, 4, 5, 5, 5};

typedef struct {
    const lb_transfer *first, *end;               /* one for each phase */
    const lb_crossing *crossings[MAX_RELAYS + 1]; /* the first is NULL, for the uplink */
    uint8_t parts[MAX_RELAYS + 1];
    size_t count;
} pair;

typedef struct {
    const lb_topology *topology;
    lb_loads loads;
    double norms[LB_MAX_PHASES];
    int squarings;
    double *costs; /* by way, for the pair at hand; NaN since it was last loaded or unloaded */
} balance;

static double power(const balance *state, double base)
{
    for (int i = 0; i < state->squarings; i++)
        base = base > 1e-100 ? base * base : 0;
    return base;
}

static void measure_norms(balance *state)
{
    const lb_loads *loads = &state->loads;
    for (uint32_t phase = 0; phase < loads->phases; phase++) {
        double most = lb_loads_most(loads, phase);
        double sum = 0;
        for (size_t way = 0; way < loads->way_count && most > 0; way++)
            sum += power(state, loads->seconds[phase * loads->way_count + way] / most);
        state->norms[phase] = most * pow(sum, 1.0 / (1 << state->squarings));
    }
}

static double seconds_of_part(const balance *state, const lb_transfer *transfer, size_t option,
                              uint32_t way)
{
    bool relays = option > 0 && way / 2 != transfer->from && way / 2 != transfer->to;
    return transfer->bytes / PARTS * state->loads.seconds_per_byte[way] * (relays ? RELAYING : 1);
}

/* What one more part on one link direction adds to the norms. */
static double cost_on_way(const balance *state, const pair *hosts, size_t option, uint32_t way)
{
    const lb_loads *loads = &state->loads;
    double cost = 0;
    for (const lb_transfer *each = hosts->first; each < hosts->end; each++) {
        double norm = state->norms[each->phase];
        double before = loads->seconds[each->phase * loads->way_count + way];
        double after = before + seconds_of_part(state, each, option, way);
        cost += norm > 0 ? norm * (power(state, after / norm) - power(state, before / norm)) : 0;
    }
    return cost;
}

/* A pair's options have many ways in common, and placing a part changes only the few that it takes.
 * A way costs the same in every option that has it. */
static double cost_of(balance *state, const pair *hosts, size_t option, const lb_trail *trail)
{
    double cost = 0;
    for (const uint32_t *way = trail->ways; way < trail->ways + trail->count; way++) {
        if (isnan(state->costs[*way]))
            state->costs[*way] = cost_on_way(state, hosts, option, *way);
        cost += state->costs[*way];
    }
    return cost;
}

static void move(balance *state, pair *hosts, size_t option, const lb_trail *trail, int parts)
{
    for (const lb_transfer *each = hosts->first; each < hosts->end; each++)
        for (const uint32_t *way = trail->ways; way < trail->ways + trail->count; way++)
            state->loads.seconds[each->phase * state->loads.way_count + *way] +=
                parts * seconds_of_part(state, each, option, *way);
    for (size_t i = 0; i < trail->count; i++)
        state->costs[trail->ways[i]] = NAN;
    hosts->parts[option] = (uint8_t)(hosts->parts[option] + parts);
}

static void rebalance(balance *state, pair *hosts)
{
    lb_trail trails[MAX_RELAYS + 1];
    for (size_t i = 0; i < hosts->count; i++) {
        trails[i] =
            lb_trail_of(state->topology, hosts->first->from, hosts->first->to, hosts->crossings[i]);
        move(state, hosts, i, &trails[i], -hosts->parts[i]);
    }
    double surcharge = 1;
    for (int part = 0; part < PARTS && hosts->count > 0; part++) {
        size_t best = 0;
        double least = INFINITY;
        for (size_t i = 0; i < hosts->count; i++) {
            double cost =
                cost_of(state, hosts, i, &trails[i]) * (i > 0 && !hosts->parts[i] ? surcharge : 1);
            best = cost < least ? i : best;
            least = MIN(least, cost);
        }
        move(state, hosts, best, &trails[best], 1);
        surcharge = best > 0 ? power(state, FURTHER_RELAY) : surcharge;
    }
}

/* Of many relays it takes those that save a hop on the tree, and others in turn. */
static void list_options(const lb_crossings *crossings, pair *hosts)
{
    const lb_transfer *transfer = hosts->first;
    const lb_crossing *all = NULL;
    size_t count = lb_crossings_between(crossings, transfer->from, transfer->to, &all);
    for (size_t i = 0; count > 0 && i < 2 * count && hosts->count <= MAX_RELAYS; i++) {
        const lb_crossing *each = &all[(i + transfer->from) % count];
        bool saves = each->entry == transfer->from || each->exit == transfer->to;
        if (saves == (i < count) && transfer->relays[each->entry] && transfer->relays[each->exit] &&
            lb_crossing_from(crossings, each->entry, transfer->to) == each)
            hosts->crossings[hosts->count++] = each;
    }
}

/* Those that have a choice, with all their parts on the uplink. */
static size_t list_pairs(const lb_demand *demand, const lb_crossings *crossings, pair **pairs)
{
    size_t count = 0;
    const lb_transfer *end = demand->transfers + demand->count;
    for (const lb_transfer *next = demand->transfers; next < end;) {
        pair hosts = {.first = next, .parts = {PARTS}, .count = 1};
        while (next < end && next->steerable == hosts.first->steerable &&
               next->from == hosts.first->from && next->to == hosts.first->to)
            next++;
        hosts.end = next;
        if (hosts.first->steerable)
            list_options(crossings, &hosts);
        if (hosts.count == 1)
            continue;
        *pairs = lb_grown(*pairs, count, sizeof hosts);
        (*pairs)[count++] = hosts;
    }
    return count;
}

void lb_split(const lb_topology *topology, const lb_demand *demand, lb_splits *steering)
{
    lb_crossings crossings = lb_crossings_of(topology, steering->circuits, steering->circuit_count);
    balance state = {.topology = topology, .loads = lb_loads_of(topology, demand, steering)};
    state.costs = lb_calloc(state.loads.way_count, sizeof *state.costs);
    pair *pairs = NULL;
    size_t count = list_pairs(demand, &crossings, &pairs);
    for (size_t sweep = 0; sweep < LB_COUNT(squarings); sweep++) {
        state.squarings = squarings[sweep];
        measure_norms(&state);
        for (size_t i = 0; i < count; i++)
            rebalance(&state, &pairs[i]);
    }
    for (size_t i = 0; i < count; i++)
        for (size_t option = 1; option < pairs[i].count; option++)
            if (pairs[i].parts[option] > 0)
                lb_splits_add_share(steering, (lb_share){pairs[i].first->from, pairs[i].first->to,
                                                         pairs[i].crossings[option]->entry,
                                                         (double)pairs[i].parts[option] / PARTS});
    lb_splits_sort(steering);
    lb_loads_clear(&state.loads);
    free(state.costs);
    free(crossings.all);
    free(pairs);
}
