/* The method `schedule`: a cycle of matchings that fits the traffic, in place of circuits. */
#include "controller/planner/decompose.h"
#include "controller/planner/planners.h"

static lb_splits choose(const lb_plan_resources *resources, const lb_demand *demand)
{
    return (lb_splits){.schedule = lb_decompose(resources, demand)};
}

const lb_planner lb_planner_schedule = {
    .name = "schedule", .needs_traffic = true, .makes_schedule = true, .choose = choose};
