/* The method `on-demand`, after Barker and others: a pair of hosts whose traffic has grown gets
 * a circuit of its own, in place of the least recently used one. A circuit that was used since
 * the last step is never released. Collectives stay on the tree. Where circuits end at switches,
 * the pair gets those that the attachment says it needs. */
#include <stdlib.h>
#include <sys/param.h>

#include "common/memory.h"
#include "controller/planner/attach/planning.h"
#include "controller/planner/planners.h"

#define MIN_BYTES (128 * 1024) /* on the tree, before a pair gets a circuit */

/* Both tables are indexed by the lower and then the higher node. */
typedef struct {
    double *waiting;     /* bytes that have taken the tree */
    uint64_t *last_used; /* the step */
    uint64_t step;
} on_demand_state;

static size_t index_of(const lb_plan_resources *resources, lb_host_pair pair)
{
    return (size_t)MIN(pair.a, pair.b) * resources->topology->node_count + MAX(pair.a, pair.b);
}

static lb_host_pair *older(const on_demand_state *state, const lb_plan_resources *resources,
                           lb_host_pair *oldest, lb_host_pair *other)
{
    return oldest && state->last_used[index_of(resources, *oldest)] <=
                         state->last_used[index_of(resources, *other)]
               ? oldest
               : other;
}

/* False if there is no such circuit, or if it is in use. */
static bool release(const on_demand_state *state, const lb_plan_resources *resources,
                    lb_host_pair *circuit, lb_splits *splits)
{
    if (!circuit || state->last_used[index_of(resources, *circuit)] == state->step)
        return false;
    *circuit = splits->circuits[--splits->circuit_count];
    return true;
}

/* Frees a port of the node, or for LB_NO_NODE a place in the budget, if none is free. False if
 * every circuit that could be released is in use. */
static bool make_room(const on_demand_state *state, const lb_plan_resources *resources,
                      uint32_t host, lb_splits *splits)
{
    lb_host_pair *oldest = NULL;
    size_t count = 0;
    for (size_t i = 0; i < splits->circuit_count; i++) {
        lb_host_pair *each = &splits->circuits[i];
        if (host != LB_NO_NODE && each->a != host && each->b != host)
            continue;
        count++;
        oldest = older(state, resources, oldest, each);
    }
    return count < (host == LB_NO_NODE ? resources->budget : lb_ports_of(resources, host)) ||
           release(state, resources, oldest, splits);
}

static bool free_wavelength(const on_demand_state *state, const lb_plan_resources *resources,
                            lb_host_pair pair, lb_splits *splits)
{
    if (lb_has_wavelength(resources, splits, pair))
        return true;
    lb_host_pair *oldest = NULL;
    for (size_t i = 0; i < splits->circuit_count; i++)
        if (lb_circuits_share_wavelengths(resources->topology, pair, splits->circuits[i]))
            oldest = older(state, resources, oldest, &splits->circuits[i]);
    return release(state, resources, oldest, splits);
}

/* Releases nothing unless the pair then gets its circuit. */
static bool connect_pair(const on_demand_state *state, const lb_plan_resources *resources,
                         lb_host_pair pair, lb_splits *splits)
{
    lb_splits trial = lb_splits_circuits_of(splits);
    bool fits = make_room(state, resources, pair.a, &trial) &&
                make_room(state, resources, pair.b, &trial) &&
                free_wavelength(state, resources, pair, &trial) &&
                make_room(state, resources, LB_NO_NODE, &trial);
    lb_splits_clear(fits ? splits : &trial);
    if (fits) {
        lb_splits_add_circuit(&trial, pair);
        *splits = trial;
    }
    return fits;
}

static void add_direct_shares(lb_splits *splits)
{
    for (size_t i = 0; i < splits->circuit_count; i++) {
        lb_host_pair pair = splits->circuits[i];
        lb_splits_add_share(splits, (lb_share){pair.a, pair.b, pair.a, 1});
        lb_splits_add_share(splits, (lb_share){pair.b, pair.a, pair.b, 1});
    }
    lb_splits_sort(splits);
}

/* Marks the pair's circuits as used, and if it `connects` adds those that are missing. Returns
 * whether the pair has them all. */
static bool serve(on_demand_state *state, const lb_plan_resources *resources, lb_host_pair pair,
                  bool connects, lb_splits *splits, bool *changed)
{
    lb_host_pair wanted[LB_MAX_WANTED];
    size_t count = lb_planning_of(resources->topology)->wanted_by(resources, splits, pair, wanted);
    bool has_all = true;
    for (size_t i = 0; i < count; i++) {
        state->last_used[index_of(resources, wanted[i])] = state->step;
        if (connects && has_all && !lb_splits_has(splits, wanted[i]))
            *changed |= connect_pair(state, resources, wanted[i], splits);
        has_all &= lb_splits_has(splits, wanted[i]);
    }
    return has_all;
}

static bool step(void *context, const lb_live_input *input, lb_splits *splits)
{
    on_demand_state *state = context;
    const lb_plan_resources *resources = input->resources;
    const lb_demand *recent = input->recent;
    size_t pairs = (size_t)resources->topology->node_count * resources->topology->node_count;
    if (state->step++ == 0) {
        state->waiting = lb_calloc(pairs, sizeof *state->waiting);
        state->last_used = lb_calloc(pairs, sizeof *state->last_used);
    }
    bool has_shares = !lb_circuits_are_switched(resources->topology);
    bool changed = has_shares && splits->share_count != 2 * splits->circuit_count;
    for (size_t i = 0; i < recent->count; i++) {
        const lb_transfer *each = &recent->transfers[i];
        lb_host_pair pair = {each->from, each->to};
        serve(state, resources, pair, false, splits, &changed);
        state->waiting[index_of(resources, pair)] +=
            each->eligibility == LB_ANY_ROUTE ? each->bytes : 0;
    }
    for (size_t i = 0; i < recent->count; i++) {
        lb_host_pair pair = {recent->transfers[i].from, recent->transfers[i].to};
        double *waiting = &state->waiting[index_of(resources, pair)];
        if (serve(state, resources, pair, *waiting >= MIN_BYTES, splits, &changed))
            *waiting = 0;
    }
    if (changed && has_shares && splits->share_count == 0)
        add_direct_shares(splits);
    return changed;
}

static void clear(void *context)
{
    on_demand_state *state = context;
    free(state->waiting);
    free(state->last_used);
}

const lb_planner lb_planner_on_demand = {
    .name = "on-demand",
    .splits_traffic = true,
    .collectives = LB_COLLECTIVES_ON_TREE,
    .state_size = sizeof(on_demand_state),
    .step = step,
    .clear = clear,
};
