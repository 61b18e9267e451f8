/* The measure by which planners compare plans: the busiest link's time, summed over the phases.
 * It ignores latency. */
#pragma once

#include "controller/planner/loads.h"

/* The demand follows shares or shortest paths, as the splits say. */
double lb_estimate_seconds(const lb_topology *topology, const lb_demand *demand,
                           const lb_splits *splits);

/* The same where that is at most `limit`, and otherwise some time above it. This can be quicker. */
double lb_estimate_seconds_within(const lb_topology *topology, const lb_demand *demand,
                                  const lb_splits *splits, double limit);

/* Ignores the rounding of sums that were added up in different orders. */
static inline bool lb_is_quicker(double seconds, double than)
{
    return seconds < than * (1 - 1e-10);
}
