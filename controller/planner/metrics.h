/* What a plan does for some traffic, by the paper's measure and by ours. */
#pragma once

#include "controller/planner/plan.h"

/* {"partners_per_rank", "switch_pairs", "distance", "bottleneck_seconds", "phased_seconds"}, as in
 * docs/planning.md. */
json_t *lb_plan_metrics(const lb_topology *topology, const lb_traffic *traffic,
                        const lb_plan *plan);
