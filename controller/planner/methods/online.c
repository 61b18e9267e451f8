/* The method `online`: `balanced`, applied to what running jobs have sent lately.
 *
 * A change of circuits costs their set-up time, so this is a rent-or-buy problem. The planner adds
 * up the time that a better plan would have saved, which is its regret, and changes once that
 * exceeds the set-up time and the time to drain the circuits that go. A change of the
 * shares alone needs a quarter of the set-up time. The regret returns to 0 whenever the present
 * plan is good enough, which keeps short phases from making the circuits flap.
 *
 * Rewiring also disturbs the very traffic that is being watched. Where one round of a program lasts
 * longer than the planner remembers, each plan would look wrong in its turn. So the planner backs
 * off: each rewiring doubles its patience, which adds to the price of the next one and lengthens
 * its memory. Patience fades while a plan holds. */
#include <math.h>

#include "controller/planner/estimate.h"
#include "controller/planner/methods/balanced.h"
#include "controller/planner/optimise_splits.h"
#include "controller/planner/planners.h"
#include "topologies/model/attachment.h"

/* In periods of communication, so that a pause for computing makes it forget nothing. */
#define HALF_LIFE 8
#define MAX_TIME_RATIO 0.92 /* of a better plan's time to the present one's */
#define MIN_WEIGHT 1e-3     /* of a transfer that is remembered, against the heaviest recent one */

typedef struct {
    lb_demand history;       /* past traffic, decaying exponentially */
    double regret, patience; /* seconds */
} online_state;

static double bytes_in(const lb_demand *demand)
{
    double bytes = 0;
    for (size_t i = 0; i < demand->count; i++)
        bytes += demand->transfers[i].bytes;
    return bytes;
}

/* How long the recent traffic has kept the network busy. The ranks report one round of a program in
 * different periods, and each part alone would seem to take as long as the whole. So it is
 * priced as its share of all that is remembered. */
static double seconds_of_recent(const lb_topology *topology, const lb_demand *recent,
                                const lb_demand *history, const lb_splits *splits)
{
    lb_demand all = {0};
    for (size_t i = 0; i < history->count + recent->count; i++)
        lb_demand_add(&all, i < history->count ? history->transfers[i]
                                               : recent->transfers[i - history->count]);
    lb_demand_merge(&all);
    double share = bytes_in(recent) / fmax(bytes_in(&all), 1);
    double seconds = share * lb_estimate_seconds(topology, &all, splits);
    lb_demand_clear(&all);
    return seconds;
}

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

/* While circuits drain and their successors are set up, their traffic takes the tree. */
static double seconds_to_drain(const lb_topology *topology, const lb_demand *recent,
                               const lb_splits *present, const lb_splits *next)
{
    double going = 0;
    for (size_t i = 0; i < present->circuit_count; i++)
        going += !lb_splits_has(next, present->circuits[i]);
    return going > 0 ? going / (double)present->circuit_count *
                           lb_estimate_seconds(topology, recent, &(lb_splits){0})
                     : 0;
}

static bool step(void *state, const lb_live_input *input, lb_splits *splits)
{
    online_state *online = state;
    const lb_plan_resources *resources = input->resources;
    const lb_topology *topology = resources->topology;
    const lb_demand *history = &online->history;
    double busy = seconds_of_recent(topology, input->recent, history, splits);
    double decay = exp2(-busy / (HALF_LIFE * (input->period + online->patience)));
    add_to_history(&online->history, input->recent, decay);

    lb_splits rerouted = lb_splits_circuits_of(splits);
    if (!lb_circuits_are_switched(topology))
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
    bool changes =
        online->regret >
        (rewires ? input->setup + seconds_to_drain(topology, input->recent, splits, best) +
                       online->patience
                 : input->setup / 4);
    if (changes && rewires)
        online->patience =
            2 * (online->patience + lb_estimate_seconds(topology, input->recent, best));
    else if (!rewires)
        online->patience *= decay;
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

static void forget_job(void *state, const bool *relays)
{
    online_state *online = state;
    lb_demand_remove_job(&online->history, relays);
}

static void clear(void *state)
{
    online_state *online = state;
    lb_demand_clear(&online->history);
}

const lb_planner lb_planner_online = {
    .name = "online",
    .splits_traffic = true,
    .whenever_sooner = true,
    .collectives = LB_COLLECTIVES_LEASED,
    .state_size = sizeof(online_state),
    .step = step,
    .forget_job = forget_job,
    .clear = clear,
};
