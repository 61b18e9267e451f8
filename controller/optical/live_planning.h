/* Holds the circuits and shares that the plan wants at this moment, and runs a live planner to
 * keep them current.
 *
 * It keeps the running jobs, gathers the traffic that their ranks report, and tells the planner
 * which ports and how much of the budget the user's circuits leave. It changes no circuit
 * itself: the controller passes its splits to the circuit table. It does no I/O. */
#pragma once

#include "controller/optical/circuits.h"
#include "controller/planner/planners.h"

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
    uint64_t changes;          /* of plan */
    lb_live_delegate delegate; /* all zeros unless the planner is a user's */

    lb_demand recent; /* reported since the last step */
    void *state;      /* of the live planner; NULL before its first step */
} lb_live_planning;

/* How often ranks report, where circuits take so long to set up. */
lb_time lb_live_planning_period(lb_time setup);

/* Takes over the splits. A live method begins with the planned circuits that the table has. */
lb_live_planning lb_live_planning_of(const lb_circuit_table *circuits, lb_plan_method method,
                                     lb_splits splits, lb_time setup);
void lb_live_planning_clear(lb_live_planning *replanner);

/* For each rank. Leaving returns whether the splits have changed: a live method gives up its
 * circuits with the last job, so that the next begins like the first. */
lb_live_job *lb_live_planning_join(lb_live_planning *replanner, const bool *hosts);
bool lb_live_planning_leave(lb_live_planning *replanner, lb_live_job *job);

/* Takes bytes that a rank has sent. Leave out those that the user's own circuits carry. */
void lb_live_planning_report(lb_live_planning *replanner, const lb_live_job *job,
                             lb_transfer transfer);

/* Call it one period after a report, and after a restart once the ranks have had time to
 * reconnect. Returns whether the splits have changed. */
bool lb_live_planning_step(lb_live_planning *replanner);
