#include "controller/planner/methods/on_demand.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/memory.h"

void lb_on_demand_clear(lb_on_demand *state)
{
    free(state->waiting);
    free(state->last_used);
    *state = (lb_on_demand){0};
}

static size_t place_of(const lb_plan_resources *resources, lb_host_pair pair)
{
    return (size_t)MIN(pair.a, pair.b) * resources->topology->host_count + MAX(pair.a, pair.b);
}

/* Makes room at a host, or for LB_NO_NODE in the budget. False if all in the way is in use. */
static bool make_room(const lb_on_demand *state, const lb_plan_resources *resources, uint32_t host,
                      lb_splits *splits)
{
    lb_host_pair *oldest = NULL;
    size_t count = 0;
    for (size_t i = 0; i < splits->circuit_count; i++) {
        lb_host_pair *each = &splits->circuits[i];
        if (host != LB_NO_NODE && each->a != host && each->b != host)
            continue;
        count++;
        if (!oldest ||
            state->last_used[place_of(resources, *each)] < state->last_used[place_of(resources, *oldest)])
            oldest = each;
    }
    if (count < (host == LB_NO_NODE ? resources->budget : lb_ports_of(resources, host)))
        return true;
    if (!oldest || state->last_used[place_of(resources, *oldest)] == state->step)
        return false;
    *oldest = splits->circuits[--splits->circuit_count];
    return true;
}

/* Releases nothing unless the pair then gets its circuit. */
static bool connect_pair(const lb_on_demand *state, const lb_plan_resources *resources,
                         lb_host_pair pair, lb_splits *splits)
{
    lb_splits trial = {0};
    for (size_t i = 0; i < splits->circuit_count; i++)
        lb_splits_add_circuit(&trial, splits->circuits[i]);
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

static void share_out(lb_splits *splits)
{
    for (size_t i = 0; i < splits->circuit_count; i++) {
        lb_host_pair pair = splits->circuits[i];
        lb_splits_add_share(splits, (lb_share){pair.a, pair.b, pair.a, 1});
        lb_splits_add_share(splits, (lb_share){pair.b, pair.a, pair.b, 1});
    }
    lb_splits_sort(splits);
}

bool lb_on_demand_step(lb_on_demand *state, const lb_plan_resources *resources, const lb_demand *recent,
                       lb_splits *splits)
{
    size_t pairs = (size_t)resources->topology->host_count * resources->topology->host_count;
    if (state->step++ == 0) {
        state->waiting = lb_calloc(pairs, sizeof *state->waiting);
        state->last_used = lb_calloc(pairs, sizeof *state->last_used);
    }
    for (size_t i = 0; i < recent->count; i++) {
        const lb_transfer *each = &recent->transfers[i];
        size_t place = place_of(resources, (lb_host_pair){each->from, each->to});
        state->last_used[place] = state->step;
        state->waiting[place] += each->circuit_eligible ? each->bytes : 0;
    }
    bool changed = splits->share_count != 2 * splits->circuit_count;
    for (size_t i = 0; i < recent->count; i++) {
        lb_host_pair pair = {recent->transfers[i].from, recent->transfers[i].to};
        double *waiting = &state->waiting[place_of(resources, pair)];
        if (*waiting >= LB_ON_DEMAND_BYTES && !lb_splits_has(splits, pair))
            changed |= connect_pair(state, resources, pair, splits);
        if (lb_splits_has(splits, pair))
            *waiting = 0;
    }
    if (changed && splits->share_count == 0)
        share_out(splits);
    return changed;
}
