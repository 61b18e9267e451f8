/* The command's side of `run --on slurm` (orders.h). It has srun start the tasks, and stands in for
 * the lead until all have ended. Their input and output go through srun. */
#pragma once

#include "common/strv.h"

/* `options` are the user's for a new allocation, and may be NULL. `folders` are those of the files
 * that the lead opens. *status is the lead's. */
bool lb_spread_launch(char *const *options, const lb_strv *folders, int *status, lb_error *error);
