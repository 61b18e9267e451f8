#include "controller/plan/online.h"

#include <math.h>

#include "controller/plan/split.h"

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

bool lb_online_step(lb_online *online, const lb_means_of_plan *means, const lb_demand *recent,
                    double setup, double period, lb_steering *steering)
{
    const lb_topology *topology = means->topology;
    const lb_demand *usual = &online->usual;
    double busy = lb_steered_seconds(topology, recent, steering);
    remember(&online->usual, recent, exp2(-busy / (HALF_LIFE * period)));

    lb_steering rerouted = {0};
    for (size_t i = 0; i < steering->circuit_count; i++)
        lb_steering_add_circuit(&rerouted, steering->circuits[i]);
    lb_split(topology, usual, &rerouted);
    lb_steering rewired = lb_choose_balanced(means, usual);
    bool rewires = lb_steered_seconds(topology, usual, &rewired) <
                   WORTH_IT * lb_steered_seconds(topology, usual, &rerouted);
    lb_steering *best = rewires ? &rewired : &rerouted;

    double present = lb_steered_seconds(topology, usual, steering);
    double possible = lb_steered_seconds(topology, usual, best);
    online->regret =
        possible < WORTH_IT * present ? online->regret + busy * (1 - possible / present) : 0;
    bool changes = online->regret > (rewires ? setup : setup / 4);
    if (changes) {
        lb_steering old = *steering;
        *steering = *best;
        *best = old;
        online->regret = 0;
    }
    lb_steering_clear(&rerouted);
    lb_steering_clear(&rewired);
    return changes;
}
