/* The metrics that `lambdabed plan` prints: the distances of Takizawa, Endo and Matsuoka, the
 * time of the busiest link, and the time that a run should take. docs/planning.md defines each. */
#pragma once

#include "common/record.h"
#include "controller/planner/plan.h"

typedef struct {
    double mean, max;
} lb_distance_summary;

typedef struct {
    lb_distance_summary partners, all;
} lb_plan_distances;

typedef struct {
    double partners_per_rank;
    json_t *switch_pairs; /* a matrix of counts, by leaf; only ever printed */
    lb_plan_distances distance;
    double bottleneck_seconds, phased_seconds, estimated_seconds;
} lb_plan_metrics;

extern const lb_record_type lb_plan_metrics_type;

/* Release the result with lb_record_clear. */
lb_plan_metrics lb_plan_measure(const lb_topology *topology, const lb_traffic *traffic,
                                const lb_plan *plan);
