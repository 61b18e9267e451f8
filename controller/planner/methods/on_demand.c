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

static size_t place_of(const lb_means_of_plan *means, lb_host_pair pair)
{
    return (size_t)MIN(pair.a, pair.b) * means->topology->host_count + MAX(pair.a, pair.b);
}

/* Makes room at a host, or for LB_NO_NODE in the budget. False if all in the way is in use. */
static bool make_room(const lb_on_demand *state, const lb_means_of_plan *means, uint32_t host,
                      lb_splits *steering)
{
    lb_host_pair *oldest = NULL;
    size_t count = 0;
    for (size_t i = 0; i < steering->circuit_count; i++) {
        lb_host_pair *each = &steering->circuits[i];
        if (host != LB_NO_NODE && each->a != host && each->b != host)
            continue;
        count++;
        if (!oldest ||
            state->last_used[place_of(means, *each)] < state->last_used[place_of(means, *oldest)])
            oldest = each;
    }
    if (count < (host == LB_NO_NODE ? means->budget : lb_ports_of(means, host)))
        return true;
    if (!oldest || state->last_used[place_of(means, *oldest)] == state->step)
        return false;
    *oldest = steering->circuits[--steering->circuit_count];
    return true;
}

/* Releases nothing unless the pair then gets its circuit. */
static bool connect_pair(const lb_on_demand *state, const lb_means_of_plan *means,
                         lb_host_pair pair, lb_splits *steering)
{
    lb_splits trial = {0};
    for (size_t i = 0; i < steering->circuit_count; i++)
        lb_splits_add_circuit(&trial, steering->circuits[i]);
    bool fits = make_room(state, means, pair.a, &trial) &&
                make_room(state, means, pair.b, &trial) &&
                make_room(state, means, LB_NO_NODE, &trial);
    lb_splits_clear(fits ? steering : &trial);
    if (fits) {
        lb_splits_add_circuit(&trial, pair);
        *steering = trial;
    }
    return fits;
}

static void share_out(lb_splits *steering)
{
    for (size_t i = 0; i < steering->circuit_count; i++) {
        lb_host_pair pair = steering->circuits[i];
        lb_splits_add_share(steering, (lb_share){pair.a, pair.b, pair.a, 1});
        lb_splits_add_share(steering, (lb_share){pair.b, pair.a, pair.b, 1});
    }
    lb_splits_sort(steering);
}

bool lb_on_demand_step(lb_on_demand *state, const lb_means_of_plan *means, const lb_demand *recent,
                       lb_splits *steering)
{
    size_t pairs = (size_t)means->topology->host_count * means->topology->host_count;
    if (state->step++ == 0) {
        state->waiting = lb_calloc(pairs, sizeof *state->waiting);
        state->last_used = lb_calloc(pairs, sizeof *state->last_used);
    }
    for (size_t i = 0; i < recent->count; i++) {
        const lb_transfer *each = &recent->transfers[i];
        size_t place = place_of(means, (lb_host_pair){each->from, each->to});
        state->last_used[place] = state->step;
        state->waiting[place] += each->steerable ? each->bytes : 0;
    }
    bool changed = steering->share_count != 2 * steering->circuit_count;
    for (size_t i = 0; i < recent->count; i++) {
        lb_host_pair pair = {recent->transfers[i].from, recent->transfers[i].to};
        double *waiting = &state->waiting[place_of(means, pair)];
        if (*waiting >= LB_ON_DEMAND_BYTES && !lb_splits_has(steering, pair))
            changed |= connect_pair(state, means, pair, steering);
        if (lb_splits_has(steering, pair))
            *waiting = 0;
    }
    if (changed && steering->share_count == 0)
        share_out(steering);
    return changed;
}
