/* The method `balanced`: the quickest of three plans, by the measure of estimate.h.
 *
 * Two of them allocate circuits by bytes, and split the traffic over them. The third is that of
 * `switch`, whose paths can cross several circuits, which shares cannot. The tree alone is
 * preferred to a gain of less than 5%, unless `switch` beats the tree. So the result is never
 * slower than `switch` or the tree.
 *
 * The method `online` builds on the two functions here. */
#pragma once

#include "controller/planner/choose_circuits.h"

lb_splits lb_choose_balanced(const lb_plan_resources *resources, const lb_demand *demand);

/* The time of the quicker of `switch` and the tree, or `limit` if that is less. */
double lb_baseline_seconds(const lb_plan_resources *resources, const lb_demand *demand,
                           double limit);
