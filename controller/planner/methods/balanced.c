#include "controller/planner/methods/balanced.h"

#include "controller/planner/attach/planning.h"
#include "controller/planner/estimate.h"
#include "controller/planner/planners.h"

#define MAX_TIME_RATIO 0.95 /* of a plan's time to the tree's, for circuits to be worth having */

double lb_baseline_seconds(const lb_plan_resources *resources, const lb_demand *demand,
                           double limit)
{
    lb_best_plan best = {resources, demand, .seconds = limit};
    lb_keep_quicker(&best, (lb_splits){0});
    lb_keep_quicker(&best, lb_choose_by_turns(resources, demand));
    lb_splits_clear(&best.splits);
    return best.seconds;
}

lb_splits lb_choose_balanced(const lb_plan_resources *resources, const lb_demand *demand)
{
    const lb_topology *topology = resources->topology;
    double tree = lb_estimate_seconds(topology, demand, &(lb_splits){0});
    lb_best_plan best = {resources, demand, .seconds = tree};
    lb_planning_of(topology)->propose(&best);
    lb_keep_quicker(&best, lb_choose_by_turns(resources, demand));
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
