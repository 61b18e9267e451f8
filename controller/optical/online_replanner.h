/* Decides which circuits the plan wants at each moment. For a live method, it keeps the jobs and
 * the traffic that their ranks report. No I/O. */
#pragma once

#include "controller/optical/circuits.h"
#include "controller/planner/methods/on_demand.h"
#include "controller/planner/methods/online.h"
#include "controller/planner/plan.h"

/* Jobs on the same hosts count as one. */
typedef struct lb_live_job {
    struct lb_live_job *next;
    size_t ranks; /* that have joined */
    bool has[];   /* by host */
} lb_live_job;

/* Anyone may read it. */
typedef struct {
    const lb_circuit_table *circuits;
    lb_plan_method method;
    lb_splits splits;
    lb_time setup, period; /* emulated; ranks report once a period, or never if that is 0 */
    lb_live_job *jobs;
    uint64_t changes; /* of plan */

    lb_demand recent;
    lb_online online;
    lb_on_demand on_demand;
} lb_online_replanner;

/* Takes over the steering. A live method begins with the planned circuits that the table has. */
lb_online_replanner lb_online_replanner_of(const lb_circuit_table *circuits, lb_plan_method method,
                                           lb_splits splits, lb_time setup);
void lb_online_replanner_clear(lb_online_replanner *replanner);

/* For each rank. Leaving returns whether the steering has changed: a live method gives up its
 * circuits with the last job, so that the next begins like the first. */
lb_live_job *lb_online_replanner_join(lb_online_replanner *replanner, const bool *hosts);
bool lb_online_replanner_leave(lb_online_replanner *replanner, lb_live_job *job);

/* Bytes of large messages, but for those that the user's own circuits carry. */
void lb_online_replanner_report(lb_online_replanner *replanner, const lb_live_job *job,
                                lb_transfer transfer);

/* Call it a period after a report, and once the ranks have had time to come back to a new pilot.
 * Returns whether the steering has changed. */
bool lb_online_replanner_step(lb_online_replanner *replanner);
