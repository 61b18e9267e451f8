/* The front end of Hori and others: the process that stands for a submitted job. It launches mpirun
 * on the job's partition, passes input and signals on, and starts the debugger when that is due. */
#pragma once

#include "scheduler/protocol.h"
#include "testbed/cluster/cluster.h"

typedef struct {
    const lb_cluster *cluster;
    lb_user user;
    lb_time timeout; /* 0 for none */
    uint32_t ranks;
    char *const *mpirun_argv; /* mpirun's options, the program and its arguments */
    char *const *program;     /* where the program begins among them */
    lb_hold hold;             /* when to start a debugger: never, at the start, or on a crash */
    uint32_t existing;        /* if not 0, nothing is submitted, and this job is debugged */
    char *const *debugger;    /* its options, or NULL */
} lb_front_end;

bool lb_front_end_run(const lb_front_end *job, int *status, lb_error *error);
