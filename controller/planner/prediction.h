/* The time that a plan's traffic should take in a run that does not compute or compress.
 *
 * It is the busiest link's time in each phase, with the headers of Ethernet, IP and TCP, plus the
 * latency of the pair of ranks that has the most of it in that phase. It takes a pair's messages to
 * follow one another, and all pairs to be active at once. */
#pragma once

#include "controller/planner/attach/planning.h"
#include "controller/planner/loads.h"
#include "controller/planner/plan.h"
#include "controller/planner/shortest_paths.h"

/* `loads` are those of the traffic under the plan. `paths` is NULL if messages follow shares, and
 * `fabric` unless circuits end at switches. */
double lb_predict_seconds(const lb_topology *topology, const lb_traffic *traffic,
                          const lb_plan *plan, lb_paths *paths, const lb_fabric *fabric,
                          const lb_loads *loads);
