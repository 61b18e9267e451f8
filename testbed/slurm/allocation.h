/* What a process in a job of Slurm's knows of its place. */
#pragma once

#include <stdint.h>

#include "common/text.h"

typedef struct {
    lb_text node;   /* Slurm's name for this machine */
    uint32_t index; /* of the task in its array */
    uint32_t cores; /* that the job has here */
} lb_slurm_allocation;

/* Keeps this process to the processors that Slurm has given the job, which not every site enforces.
 * Then it removes Slurm's variables, so that nothing in a cluster takes the job for its own. */
bool lb_slurm_allocation_enter(lb_slurm_allocation *allocation, lb_error *error);
