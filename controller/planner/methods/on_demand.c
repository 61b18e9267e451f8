/* The method `on-demand`, after Barker and others: a pair of hosts whose traffic has grown gets
 * a circuit of its own, in place of the least recently used one. A circuit that was used since
 * the last step is never released. Collectives stay on the tree. */
#include <stdlib.h>
#include <sys/param.h>

#include "common/memory.h"
#include "controller/planner/planners.h"

#define MIN_BYTES (128 * 1024) /* on the tree, before a pair gets a circuit */

/* Both tables are indexed by the lower and then the higher host. */
typedef struct {
    double *waiting;     /* bytes that have taken the tree */
    uint64_t *last_used; /* the step */
    uint64_t step;
} on_demand_state;

static size_t index_of(const lb_plan_resources *resources, lb_host_pair pair)
{
    return (size_t)MIN(pair.a, pair.b) * resources->topology->host_count + MAX(pair.a, pair.b);
}

/* Frees a port of the host, or for LB_NO_NODE a place in the budget, if none is free. False if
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
        if (!oldest || state->last_used[index_of(resources, *each)] <
                           state->last_used[index_of(resources, *oldest)])
            oldest = each;
    }
    if (count < (host == LB_NO_NODE ? resources->budget : lb_ports_of(resources, host)))
        return true;
    if (!oldest || state->last_used[index_of(resources, *oldest)] == state->step)
        return false;
    *oldest = splits->circuits[--splits->circuit_count];
    return true;
}

/* Releases nothing unless the pair then gets its circuit. */
static bool connect_pair(const on_demand_state *state, const lb_plan_resources *resources,
                         lb_host_pair pair, lb_splits *splits)
{
    lb_splits trial = lb_splits_circuits_of(splits);
    bool fits = make_room(state, resources, pair.a, &trial) &&
                make_room(state, resources, pair.b, &trial) &&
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

static bool step(void *context, const lb_live_input *input, lb_splits *splits)
{
    on_demand_state *state = context;
    const lb_plan_resources *resources = input->resources;
    const lb_demand *recent = input->recent;
    size_t pairs = (size_t)resources->topology->host_count * resources->topology->host_count;
    if (state->step++ == 0) {
        state->waiting = lb_calloc(pairs, sizeof *state->waiting);
        state->last_used = lb_calloc(pairs, sizeof *state->last_used);
    }
    for (size_t i = 0; i < recent->count; i++) {
        const lb_transfer *each = &recent->transfers[i];
        size_t index = index_of(resources, (lb_host_pair){each->from, each->to});
        state->last_used[index] = state->step;
        state->waiting[index] += each->eligibility == LB_ANY_ROUTE ? each->bytes : 0;
    }
    bool changed = splits->share_count != 2 * splits->circuit_count;
    for (size_t i = 0; i < recent->count; i++) {
        lb_host_pair pair = {recent->transfers[i].from, recent->transfers[i].to};
        double *waiting = &state->waiting[index_of(resources, pair)];
        if (*waiting >= MIN_BYTES && !lb_splits_has(splits, pair))
            changed |= connect_pair(state, resources, pair, splits);
        if (lb_splits_has(splits, pair))
            *waiting = 0;
    }
    if (changed && splits->share_count == 0)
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
