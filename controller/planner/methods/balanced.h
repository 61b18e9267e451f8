/* The method `balanced`: the quickest of several plans, by the measure of estimate.h.
 *
 * Two are dealt by bytes, and have their traffic split. The third is that of `switch`, whose paths
 * can cross several circuits, as shares cannot. The tree alone is preferred to a gain of less than
 * 5%, unless `switch` beats it. So the result is never slower than either of those two. */
#pragma once

#include "controller/planner/choose_circuits.h"

lb_splits lb_choose_balanced(const lb_plan_resources *resources, const lb_demand *demand);

/* The time of the quicker of `switch` and the tree, or `limit` if that is less. */
double lb_baseline_seconds(const lb_plan_resources *resources, const lb_demand *demand, double limit);
