/* --plan FILE.py and --method FILE.py: has a user's planner make a plan, or starts it for the
 * controller to call. */
#pragma once

#include "testbed/cli/options.h"
#include "testbed/init/init.h"

/* Calls the planner once, with the ranks in order. */
bool lb_user_plan_make(const lb_arguments *arguments, const lb_topology *topology,
                       const lb_traffic *traffic, lb_plan_request request, lb_plan *plan,
                       lb_error *error);

/* The metrics of `plan` know nothing of a user's routes, schedule or circuits inside a leaf. A plan
 * with any of those is shown without metrics, by the second function. */
bool lb_user_plan_has_metrics(const lb_topology *topology, const lb_plan *plan);
void lb_user_plan_show(const lb_arguments *arguments, const lb_topology *topology,
                       const lb_plan *plan);

/* Fills in the spec's plan, and its planner unless there is --traffic. */
bool lb_user_plan_choose(const lb_arguments *arguments, lb_cluster_spec *spec, lb_error *error);
