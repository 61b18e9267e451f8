/* One task of `compare --on slurm`, on its node. It makes the runs of its order one after the
 * other, each in a private view of the current folder, and leaves them in the spool. */
#pragma once

#include <stddef.h>

#include "common/error.h"

#define LB_SLURM_TASK_OPTION "--slurm-task" /* in the place of a verb; then SPOOL FIRST */

/* A run that fails is handed over as any other. This fails only if the node cannot make runs. */
bool lb_slurm_task_run(const char *spool, size_t first, lb_error *error);
