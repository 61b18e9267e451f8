/* The method `static`: the circuits that the topology file lists under `connect`. */
#include "controller/planner/planners.h"

static lb_splits choose(const lb_plan_resources *resources, const lb_demand *demand)
{
    (void)demand;
    const lb_optical *optical = &resources->topology->optical;
    lb_splits splits = {0};
    for (size_t i = 0; i < optical->connect_count; i++)
        lb_splits_add_circuit(&splits, optical->connect[i]);
    return splits;
}

const lb_planner lb_planner_static = {
    .name = "static",
    .uses_standing = true,
    .choose = choose,
};
