#include "controller/planner/methods/online.h"

#include <math.h>

#include "controller/planner/methods/balanced.h"
#include "controller/planner/estimate.h"
#include "controller/planner/optimise_splits.h"

/* In periods of communication, so that a pause for computing makes it forget nothing. */
#define HALF_LIFE 8
#define WORTH_IT 0.92
#define FORGOTTEN 1e-3 /* of the heaviest transfer */

static void remember(lb_demand *usual, const lb_demand *recent, double fading)
{
    double heaviest = 0;
    for (size_t i = 0; i < recent->count; i++)
        heaviest = fmax(heaviest, recent->transfers[i].bytes);
    size_t kept = 0;
    for (size_t i = 0; i < usual->count; i++) {
        usual->transfers[i].bytes *= fading;
        if (usual->transfers[i].bytes > FORGOTTEN * heaviest)
            usual->transfers[kept++] = usual->transfers[i];
    }
    usual->count = kept;
    for (size_t i = 0; i < recent->count; i++)
        lb_demand_add(usual, recent->transfers[i]);
    lb_demand_tidy(usual);
}

/* A small gain is no reason to change, unless `switch` or the tree would do better too. */
static bool is_worth_it(double possible, double present, double baseline)
{
    return possible < WORTH_IT * present ||
           (lb_is_quicker(baseline, present) && lb_is_quicker(possible, present));
}

bool lb_online_step(lb_online *online, const lb_means_of_plan *means, const lb_demand *recent,
                    double setup, double period, lb_splits *steering)
{
    const lb_topology *topology = means->topology;
    const lb_demand *usual = &online->usual;
    double busy = lb_steered_seconds(topology, recent, steering);
    remember(&online->usual, recent, exp2(-busy / (HALF_LIFE * period)));

    lb_splits rerouted = {0};
    for (size_t i = 0; i < steering->circuit_count; i++)
        lb_splits_add_circuit(&rerouted, steering->circuits[i]);
    lb_split(topology, usual, &rerouted);
    lb_splits rewired = lb_choose_balanced(means, usual);
    double present = lb_steered_seconds(topology, usual, steering);
    double if_rerouted = lb_steered_seconds(topology, usual, &rerouted);
    double if_rewired = lb_steered_seconds(topology, usual, &rewired);
    double baseline = lb_baseline_seconds(means, usual, fmax(present, if_rerouted));
    bool rewires = is_worth_it(if_rewired, if_rerouted, baseline);
    lb_splits *best = rewires ? &rewired : &rerouted;

    double possible = rewires ? if_rewired : if_rerouted;
    online->regret = is_worth_it(possible, present, baseline)
                         ? online->regret + busy * (1 - possible / present)
                         : 0;
    bool changes = online->regret > (rewires ? setup : setup / 4);
    if (changes) {
        lb_splits old = *steering;
        *steering = *best;
        *best = old;
        online->regret = 0;
    }
    lb_splits_clear(&rerouted);
    lb_splits_clear(&rewired);
    return changes;
}
