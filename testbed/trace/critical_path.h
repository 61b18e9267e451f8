/* A job's critical path: the chain of activities (common/abi/spool.h) that ends when the last rank
 * enters MPI_Finalize, followed backwards to the job's start. Each instant of the job belongs to
 * exactly one step, so the parts add up to the job's time. docs/tracing.md defines their kinds. */
#pragma once

#include "testbed/trace/recording.h"

typedef struct {
    lb_time begin, end;
    uint32_t part;                  /* an index into the parts */
    uint32_t directed_link;         /* or LB_NO_DIRECTED_LINK */
    const lb_traced_thread *thread; /* or NULL */
} lb_path_step;

typedef struct {
    lb_path_part *parts; /* greatest first */
    size_t part_count;
    /* In order of time. If there would be too many, they are a sample at even intervals. */
    lb_path_step *steps;
    size_t step_count;
} lb_critical_path;

/* For a job that has finished. The caller frees the steps, and takes over the parts. */
lb_critical_path lb_critical_path_find(const lb_recording *recording, uint32_t job,
                                       size_t max_steps);
