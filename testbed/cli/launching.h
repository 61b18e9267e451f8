/* What `mpirun` and `submit` do around a job: the report, the profile, the trace and the verdict.
 */
#pragma once

#include "testbed/cli/options.h"
#include "testbed/cluster/cluster.h"

#define LB_LAUNCH_OPTIONS                                                                          \
    (LB_TAKES(NAME) | LB_TAKES(REPORT) | LB_TAKES(TIMEOUT) | LB_TAKES(PROFILE) |                   \
     LB_TAKES(STRICT) | LB_TAKES(TRACE))

typedef struct {
    const lb_arguments *arguments;
    const lb_cluster *cluster;
    lb_user user;
    lb_time timeout; /* 0 for none */
} lb_launch;

/* Runs the job to its end. This process has the job's environment by then. */
typedef bool lb_job_runner(const lb_launch *launch, int *status, lb_error *error);

bool lb_launch_measured(const lb_arguments *arguments, lb_job_runner *run_job, int *status,
                        lb_error *error);
