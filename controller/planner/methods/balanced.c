#include "controller/planner/methods/balanced.h"

#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "controller/planner/estimate.h"
#include "controller/planner/optimise_splits.h"
#include "controller/planner/planners.h"

#define MAX_TIME_RATIO 0.95 /* of a plan's time to the tree's, for circuits to be worth having */

static void drop_idle_circuits(const lb_topology *topology, const lb_demand *demand,
                               lb_splits *splits)
{
    lb_crossings crossings = lb_crossings_of(topology, splits->circuits, splits->circuit_count);
    bool *used = lb_calloc(splits->circuit_count + 1, sizeof *used);
    for (size_t i = 0; i < splits->share_count; i++)
        used[lb_crossing_from(&crossings, splits->shares[i].relay, splits->shares[i].to)->circuit] =
            true;
    for (const lb_transfer *each = demand->transfers; each < demand->transfers + demand->count;
         each++) {
        const lb_crossing *direct = each->eligibility == LB_DIRECT_CIRCUIT
                                        ? lb_crossing_between(&crossings, each->from, each->to)
                                        : NULL;
        if (direct)
            used[direct->circuit] = true;
    }
    size_t kept = 0;
    for (size_t i = 0; i < splits->circuit_count; i++)
        if (used[i])
            splits->circuits[kept++] = splits->circuits[i];
    splits->circuit_count = kept;
    free(used);
    free(crossings.all);
}

static lb_splits with_shares(const lb_topology *topology, const lb_demand *demand,
                             lb_splits circuits)
{
    lb_optimise_splits(topology, demand, &circuits);
    drop_idle_circuits(topology, demand, &circuits);
    return circuits;
}

typedef struct {
    lb_splits splits;
    double seconds;
} rated_plan;

/* Takes over the candidate. Of equal plans, the earlier stays. */
static void keep_quicker(const lb_topology *topology, const lb_demand *demand, rated_plan *best,
                         lb_splits candidate)
{
    double seconds = lb_estimate_seconds_within(topology, demand, &candidate, best->seconds);
    bool wins = lb_is_quicker(seconds, best->seconds);
    lb_splits_clear(wins ? &best->splits : &candidate);
    if (wins)
        *best = (rated_plan){candidate, seconds};
}

double lb_baseline_seconds(const lb_plan_resources *resources, const lb_demand *demand,
                           double limit)
{
    rated_plan best = {.seconds = limit};
    keep_quicker(resources->topology, demand, &best, (lb_splits){0});
    keep_quicker(resources->topology, demand, &best, lb_choose_round_robin(resources, demand));
    lb_splits_clear(&best.splits);
    return best.seconds;
}

static bool have_same_circuits(const lb_splits *one, const lb_splits *other)
{
    return one->circuit_count == other->circuit_count &&
           (one->circuit_count == 0 || memcmp(one->circuits, other->circuits,
                                              one->circuit_count * sizeof *one->circuits) == 0);
}

/* Neighbouring rules often agree, and then the shares are worked out only once. */
static void try_rules(const lb_plan_resources *resources, const lb_demand *demand, rated_plan *best)
{
    static lb_splits (*const rules[])(const lb_plan_resources *, const lb_demand *) = {
        lb_choose_in_proportion, lb_choose_partners_first, lb_choose_leaves_last,
        lb_choose_any_partners};
    lb_splits last = {0};
    for (size_t i = 0; i < LB_COUNT(rules); i++) {
        lb_splits chosen = rules[i](resources, demand);
        if (!have_same_circuits(&chosen, &last))
            keep_quicker(resources->topology, demand, best,
                         with_shares(resources->topology, demand, lb_splits_circuits_of(&chosen)));
        lb_splits_clear(&last);
        last = chosen;
    }
    lb_splits_clear(&last);
}

lb_splits lb_choose_balanced(const lb_plan_resources *resources, const lb_demand *demand)
{
    const lb_topology *topology = resources->topology;
    double tree = lb_estimate_seconds(topology, demand, &(lb_splits){0});
    rated_plan best = {.seconds = tree};
    try_rules(resources, demand, &best);
    keep_quicker(topology, demand, &best, lb_choose_round_robin(resources, demand));
    if (best.seconds >= MAX_TIME_RATIO * tree &&
        !lb_is_quicker(lb_baseline_seconds(resources, demand, tree), tree))
        lb_splits_clear(&best.splits);
    return best.splits;
}

const lb_planner lb_planner_balanced = {
    .name = "balanced",
    .needs_traffic = true,
    .splits_traffic = true,
    .whenever_sooner = true,
    .ranks = LB_RANKS_MOVE_IF_ASKED,
    .choose = lb_choose_balanced,
};
