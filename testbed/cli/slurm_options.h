/* --on and --sbatch, which `run` and `compare` both take. */
#pragma once

#include "testbed/cli/options.h"

/* Adds the values of --sbatch to `options`. */
bool lb_slurm_options_read(const lb_arguments *arguments, lb_strv *options, lb_error *error);
