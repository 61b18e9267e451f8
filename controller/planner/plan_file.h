/* The JSON of a plan, without its metrics; docs/planning.md has the format. */
#pragma once

#include "controller/planner/plan.h"

json_t *lb_plan_json(const lb_topology *topology, const lb_plan *plan);

/* Checks that the plan fits the topology and the budget. An error begins with the path. */
bool lb_plan_load(const char *path, const lb_topology *topology, uint32_t budget, lb_plan *plan,
                  lb_error *error);
