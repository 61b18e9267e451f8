/* This is a local search. The maximum of a phase's loads is not smooth, so their k-norm stands
 * in for it, with k growing from sweep to sweep. In a sweep, each pair of hosts in turn takes
 * its bytes off the links, and puts them back part by part where that raises the norms least.
 *
 * Between two pairs' turns, each pair has exactly PARTS parts placed, and the loads include all
 * of them. */
#include "controller/planner/optimise_splits.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/memory.h"

#define PARTS 8
#define MAX_RELAYS 32 /* that one pair weighs */
/* Relayed bytes count a little more, for their headers and acknowledgements. */
#define RELAY_PENALTY 1.05
/* How much lighter a further relay must be. Frames that are spread over many all arrive late. */
#define FURTHER_RELAY_PENALTY 1.4
#define STRANGER_PENALTY 0.05 /* at most, for each of a path's two relays */

/* Each sweep's k is 2 to this power. */
static const int squarings[] = {1, 2, 3, 3, 4, 4, 4, 5, 5, 5};

typedef struct {
    const lb_transfer *first, *end;               /* one for each phase */
    const lb_crossing *crossings[MAX_RELAYS + 1]; /* the first is NULL, for the uplink */
    float surcharges[MAX_RELAYS + 1];
    uint8_t parts[MAX_RELAYS + 1];
    size_t count;
} pair;

typedef struct {
    const lb_topology *topology;
    lb_loads loads;
    double norms[LB_MAX_PHASES];
    int squarings;
    double *costs; /* by link, for the pair at hand; NaN since it was last loaded or unloaded */
} optimiser;

static double power(const optimiser *state, double base)
{
    for (int i = 0; i < state->squarings; i++)
        base = base > 1e-100 ? base * base : 0;
    return base;
}

static void measure_norms(optimiser *state)
{
    const lb_loads *loads = &state->loads;
    for (uint32_t phase = 0; phase < loads->phases; phase++) {
        double max = lb_loads_max(loads, phase);
        double sum = 0;
        for (size_t link = 0; link < loads->link_count && max > 0; link++)
            sum += power(state, loads->seconds[phase * loads->link_count + link] / max);
        state->norms[phase] = max * pow(sum, 1.0 / (1 << state->squarings));
    }
}

static double seconds_of_part(const optimiser *state, const lb_transfer *transfer, size_t option,
                              uint32_t link)
{
    const uint32_t *own = state->topology->host_links;
    bool relays = option > 0 && link != own[transfer->from] && (link ^ 1) != own[transfer->to];
    return transfer->bytes / PARTS * state->loads.seconds_per_byte[link] *
           (relays ? RELAY_PENALTY : 1);
}

/* What one more part on one directed link adds to the norms. */
static double cost_on_link(const optimiser *state, const pair *hosts, size_t option, uint32_t link)
{
    const lb_loads *loads = &state->loads;
    double cost = 0;
    for (const lb_transfer *each = hosts->first; each < hosts->end; each++) {
        double norm = state->norms[each->phase];
        double before = loads->seconds[each->phase * loads->link_count + link];
        double after = before + seconds_of_part(state, each, option, link);
        cost += norm > 0 ? norm * (power(state, after / norm) - power(state, before / norm)) : 0;
    }
    return cost;
}

/* A pair's options have many links in common, and placing a part changes only the few that it
 * takes. A link costs the same in every option that has it. */
static double cost_of(optimiser *state, const pair *hosts, size_t option, const lb_link_path *path)
{
    double cost = 0;
    for (const uint32_t *link = path->links; link < path->links + path->count; link++) {
        if (isnan(state->costs[*link]))
            state->costs[*link] = cost_on_link(state, hosts, option, *link);
        cost += state->costs[*link];
    }
    return cost;
}

static void move(optimiser *state, pair *hosts, size_t option, const lb_link_path *path, int parts)
{
    for (const lb_transfer *each = hosts->first; each < hosts->end; each++)
        for (const uint32_t *link = path->links; link < path->links + path->count; link++)
            state->loads.seconds[each->phase * state->loads.link_count + *link] +=
                parts * seconds_of_part(state, each, option, *link);
    for (size_t i = 0; i < path->count; i++)
        state->costs[path->links[i]] = NAN;
    hosts->parts[option] = (uint8_t)(hosts->parts[option] + parts);
}

static void rebalance(optimiser *state, pair *hosts)
{
    lb_link_path paths[MAX_RELAYS + 1];
    double surcharges[MAX_RELAYS + 1] = {0};
    for (size_t i = 0; i < hosts->count; i++) {
        lb_link_path_set(&paths[i], state->topology, hosts->first->from, hosts->first->to,
                         hosts->crossings[i]);
        move(state, hosts, i, &paths[i], -hosts->parts[i]);
        surcharges[i] = power(state, hosts->surcharges[i]);
    }
    double surcharge = 1;
    for (int part = 0; part < PARTS && hosts->count > 0; part++) {
        size_t best = 0;
        double min = INFINITY;
        for (size_t i = 0; i < hosts->count; i++) {
            double cost = cost_of(state, hosts, i, &paths[i]) * surcharges[i] *
                          (i > 0 && !hosts->parts[i] ? surcharge : 1);
            best = cost < min ? i : best;
            min = MIN(min, cost);
        }
        move(state, hosts, best, &paths[best], 1);
        surcharge = best > 0 ? power(state, FURTHER_RELAY_PENALTY) : surcharge;
    }
}

/* A relay ties its own progress to that of the host that it serves. That costs least if the two
 * wait for each other anyway, and if each serves the other. The distance between their numbers
 * breaks ties the same way from both sides. */
static double strangeness(const lb_demand *demand, uint32_t host, uint32_t relay)
{
    if (relay == host)
        return 0;
    double distance = host ^ relay;
    return (lb_demand_joins(demand, host, relay) ? 0 : 0.5) + 0.5 * (distance - 1) / distance;
}

/* Where there are too many relays, those that save a hop on the tree come first. Each sender starts
 * at a different place among them. */
static void list_options(const lb_demand *demand, const lb_crossings *crossings, pair *hosts)
{
    const lb_transfer *transfer = hosts->first;
    const lb_crossing *all = NULL;
    size_t count = lb_crossings_between(crossings, transfer->from, transfer->to, &all);
    for (size_t i = 0; count > 0 && i < 2 * count && hosts->count <= MAX_RELAYS; i++) {
        const lb_crossing *each = &all[(i + transfer->from) % count];
        bool saves = each->entry == transfer->from || each->exit == transfer->to;
        bool is_detour = each->leaves[0] == each->leaves[1] &&
                         (each->entry != transfer->from || each->exit != transfer->to);
        if (saves == (i < count) && !is_detour && transfer->relays[each->entry] &&
            transfer->relays[each->exit] &&
            lb_crossing_from(crossings, each->entry, transfer->to) == each) {
            hosts->surcharges[hosts->count] =
                (float)(1 + STRANGER_PENALTY * (strangeness(demand, transfer->from, each->entry) +
                                                strangeness(demand, transfer->to, each->exit)));
            hosts->crossings[hosts->count++] = each;
        }
    }
}

/* Lists the pairs that have a choice of paths, with all their parts on the uplink. */
static size_t list_pairs(const lb_demand *demand, const lb_crossings *crossings, pair **pairs)
{
    size_t count = 0;
    const lb_transfer *end = demand->transfers + demand->count;
    for (const lb_transfer *next = demand->transfers; next < end;) {
        pair hosts = {.first = next, .surcharges = {1}, .parts = {PARTS}, .count = 1};
        while (next < end && next->eligibility == hosts.first->eligibility &&
               next->from == hosts.first->from && next->to == hosts.first->to)
            next++;
        hosts.end = next;
        if (hosts.first->eligibility == LB_ANY_ROUTE)
            list_options(demand, crossings, &hosts);
        if (hosts.count == 1)
            continue;
        *pairs = lb_grown(*pairs, count, sizeof hosts);
        (*pairs)[count++] = hosts;
    }
    return count;
}

void lb_optimise_splits(const lb_topology *topology, const lb_demand *demand, lb_splits *splits)
{
    lb_crossings crossings = lb_crossings_of(topology, splits->circuits, splits->circuit_count);
    optimiser state = {.topology = topology, .loads = lb_loads_of(topology, demand, splits)};
    state.costs = lb_calloc(state.loads.link_count, sizeof *state.costs);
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
                lb_splits_add_share(splits, (lb_share){pairs[i].first->from, pairs[i].first->to,
                                                       pairs[i].crossings[option]->entry,
                                                       (double)pairs[i].parts[option] / PARTS});
    lb_splits_sort(splits);
    lb_loads_clear(&state.loads);
    free(state.costs);
    free(crossings.all);
    free(pairs);
}
