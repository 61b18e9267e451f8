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
    char *const *words;    /* mpirun's, up to the last argument */
    char *const *program;  /* where that begins among them */
    lb_hold hold;          /* none, at the start, or on a crash */
    uint32_t existing;     /* in place of all that: a job to attach the debugger to */
    char *const *debugger; /* its options, or NULL */
} lb_front_end;

bool lb_front_end_run(const lb_front_end *job, int *status, lb_error *error);
