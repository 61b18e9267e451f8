#include "controller/planner/methods/online.h"

#include <math.h>

#include "controller/planner/methods/balanced.h"
#include "controller/planner/estimate.h"
#include "controller/planner/optimise_splits.h"

/* In periods of communication, so that a pause for computing makes it forget nothing. */
#define HALF_LIFE 8
#define MAX_TIME_RATIO 0.92
#define MIN_WEIGHT 1e-3 /* of the heaviest transfer */

static void add_to_history(lb_demand *history, const lb_demand *recent, double decay)
{
    double heaviest = 0;
    for (size_t i = 0; i < recent->count; i++)
        heaviest = fmax(heaviest, recent->transfers[i].bytes);
    size_t kept = 0;
    for (size_t i = 0; i < history->count; i++) {
        history->transfers[i].bytes *= decay;
        if (history->transfers[i].bytes > MIN_WEIGHT * heaviest)
            history->transfers[kept++] = history->transfers[i];
    }
    history->count = kept;
    for (size_t i = 0; i < recent->count; i++)
        lb_demand_add(history, recent->transfers[i]);
    lb_demand_merge(history);
}

/* A small gain is no reason to change, unless `switch` or the tree would do better too. */
static bool is_worth_it(double possible, double present, double baseline)
{
    return possible < MAX_TIME_RATIO * present ||
           (lb_is_quicker(baseline, present) && lb_is_quicker(possible, present));
}

bool lb_online_step(lb_online *online, const lb_plan_resources *resources, const lb_demand *recent,
                    double setup, double period, lb_splits *splits)
{
    const lb_topology *topology = resources->topology;
    const lb_demand *history = &online->history;
    double busy = lb_estimate_seconds(topology, recent, splits);
    add_to_history(&online->history, recent, exp2(-busy / (HALF_LIFE * period)));

    lb_splits rerouted = {0};
    for (size_t i = 0; i < splits->circuit_count; i++)
        lb_splits_add_circuit(&rerouted, splits->circuits[i]);
    lb_optimise_splits(topology, history, &rerouted);
    lb_splits rewired = lb_choose_balanced(resources, history);
    double present = lb_estimate_seconds(topology, history, splits);
    double if_rerouted = lb_estimate_seconds(topology, history, &rerouted);
    double if_rewired = lb_estimate_seconds(topology, history, &rewired);
    double baseline = lb_baseline_seconds(resources, history, fmax(present, if_rerouted));
    bool rewires = is_worth_it(if_rewired, if_rerouted, baseline);
    lb_splits *best = rewires ? &rewired : &rerouted;

    double possible = rewires ? if_rewired : if_rerouted;
    online->regret = is_worth_it(possible, present, baseline)
                         ? online->regret + busy * (1 - possible / present)
                         : 0;
    bool changes = online->regret > (rewires ? setup : setup / 4);
    if (changes) {
        lb_splits old = *splits;
        *splits = *best;
        *best = old;
        online->regret = 0;
    }
    lb_splits_clear(&rerouted);
    lb_splits_clear(&rewired);
    return changes;
}
