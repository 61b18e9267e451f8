/* The method `none`: no circuits, so that every message takes the tree. */
#include "controller/planner/planners.h"

static lb_splits choose(const lb_plan_resources *resources, const lb_demand *demand)
{
    (void)resources, (void)demand;
    return (lb_splits){0};
}

const lb_planner lb_planner_none = {.name = "none", .choose = choose};
