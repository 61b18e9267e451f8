/* What `run --on slurm` does where it is typed. The lead reads the same command line again, and
 * does the rest of `run` (testbed/spread/orders.h). */
#pragma once

#include "testbed/cli/options.h"

/* Checks as much as it can before the wait for an allocation. `options` are those of --sbatch. */
bool lb_run_on_slurm(const lb_arguments *arguments, char *const *options, int *status,
                     lb_error *error);
