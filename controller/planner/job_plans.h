/* Keeps a plan that was made from a traffic file right for the hosts on which jobs really run. The
 * file names ranks, and only a job's start tells where they are. No I/O.
 *
 * The plan is always that for the listed placements together. Those are the running jobs', and,
 * until the next job starts, those of jobs that have ended: circuits that are up cost nothing, and
 * the next job most likely runs on the same hosts. */
#pragma once

#include "controller/planner/plan.h"

typedef struct lb_planned_job {
    struct lb_planned_job *next;
    size_t joined;    /* ranks; jobs with one placement count as one */
    uint32_t ranks;   /* that the traffic and the job have in common */
    uint32_t hosts[]; /* of each */
} lb_planned_job;

typedef struct {
    const lb_topology *topology;
    uint32_t budget;
    const lb_plan *plan; /* as it was at first, with its traffic */
    lb_planned_job *jobs;
} lb_job_plans;

/* Both pointers must outlive it. The plan's splits are not used. */
lb_job_plans lb_job_plans_of(const lb_topology *topology, uint32_t budget, const lb_plan *plan);
void lb_job_plans_clear(lb_job_plans *job_plans);

/* For each rank of a job. Returns NULL if the plan has no traffic, and otherwise what to give to
 * lb_job_plans_leave. Sets *changed if it has replaced the splits. */
lb_planned_job *lb_job_plans_join(lb_job_plans *job_plans, const uint32_t *hosts, uint32_t ranks,
                                  lb_splits *splits, bool *changed);
void lb_job_plans_leave(lb_planned_job *job);
