#include "controller/planner/methods/balanced.h"

#include <stdlib.h>

#include "common/memory.h"
#include "controller/planner/estimate.h"
#include "controller/planner/optimise_splits.h"

#define WORTH_IT 0.95

static void drop_idle_circuits(const lb_topology *topology, lb_splits *steering)
{
    lb_crossings crossings = lb_crossings_of(topology, steering->circuits, steering->circuit_count);
    bool *used = lb_calloc(steering->circuit_count + 1, sizeof *used);
    for (size_t i = 0; i < steering->share_count; i++)
        used[lb_crossing_from(&crossings, steering->shares[i].relay, steering->shares[i].to)
                 ->circuit] = true;
    size_t kept = 0;
    for (size_t i = 0; i < steering->circuit_count; i++)
        if (used[i])
            steering->circuits[kept++] = steering->circuits[i];
    steering->circuit_count = kept;
    free(used);
    free(crossings.all);
}

static lb_splits with_shares(const lb_topology *topology, const lb_demand *demand,
                             lb_splits circuits)
{
    lb_split(topology, demand, &circuits);
    drop_idle_circuits(topology, &circuits);
    return circuits;
}

typedef struct {
    lb_splits steering;
    double seconds;
} rated_plan;

/* Takes over the candidate. Of equal plans, the earlier stays. */
static void keep_quicker(const lb_topology *topology, const lb_demand *demand, rated_plan *best,
                         lb_splits candidate)
{
    double seconds = lb_steered_seconds_within(topology, demand, &candidate, best->seconds);
    bool wins = lb_is_quicker(seconds, best->seconds);
    lb_splits_clear(wins ? &best->steering : &candidate);
    if (wins)
        *best = (rated_plan){candidate, seconds};
}

double lb_baseline_seconds(const lb_means_of_plan *means, const lb_demand *demand, double limit)
{
    rated_plan best = {.seconds = limit};
    keep_quicker(means->topology, demand, &best, (lb_splits){0});
    keep_quicker(means->topology, demand, &best, lb_choose_in_turn(means, demand));
    lb_splits_clear(&best.steering);
    return best.seconds;
}

lb_splits lb_choose_balanced(const lb_means_of_plan *means, const lb_demand *demand)
{
    const lb_topology *topology = means->topology;
    double tree = lb_steered_seconds(topology, demand, &(lb_splits){0});
    rated_plan best = {.seconds = tree};
    keep_quicker(topology, demand, &best,
                 with_shares(topology, demand, lb_choose_in_proportion(means, demand)));
    keep_quicker(topology, demand, &best,
                 with_shares(topology, demand, lb_choose_partners_first(means, demand)));
    keep_quicker(topology, demand, &best, lb_choose_in_turn(means, demand));
    if (best.seconds >= WORTH_IT * tree &&
        !lb_is_quicker(lb_baseline_seconds(means, demand, tree), tree))
        lb_splits_clear(&best.steering);
    return best.steering;
}
