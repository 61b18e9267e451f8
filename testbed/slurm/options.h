/* Checks what the user gives with --sbatch, for sbatch or for srun. */
#pragma once

#include "common/error.h"

/* Each must be one long option, and none of `own`, which lambdabed decides. Those have no dashes in
 * front. Both lists end with NULL, and the first may be NULL. */
bool lb_slurm_check_options_against(char *const *options, const char *const *own, lb_error *error);
