/* Turns the options --circuits, --plan, --plan-file, --traffic and --place into a budget and a
 * plan, for `plan` and for the commands that start a cluster. */
#pragma once

#include "controller/planner/plan.h"
#include "testbed/cli/options.h"
#include "testbed/init/init.h"

/* Refuses an option on a topology without circuits. */
bool lb_needs_optics(const char *option, const lb_topology *topology, lb_error *error);

/* --circuits, or the file's budget. */
bool lb_budget_from_arguments(const lb_arguments *arguments, const lb_topology *topology,
                              uint32_t *budget, lb_error *error);

/* Plans for --traffic, which it leaves in *traffic. Clear both afterwards, also on failure. */
bool lb_plan_from_arguments(const lb_arguments *arguments, const lb_topology *topology,
                            lb_plan_request request, lb_traffic *traffic, lb_plan *plan,
                            lb_error *error);

/* Fills in the spec's budget and plan. */
bool lb_choose_plan(const lb_arguments *arguments, lb_cluster_spec *spec, lb_error *error);

/* For a traffic file. */
lb_plan_method lb_default_method(const lb_topology *topology);

/* The checks that come before that, and read no file. */
bool lb_check_plan_options(const lb_arguments *arguments, const lb_topology *topology,
                           lb_error *error);
