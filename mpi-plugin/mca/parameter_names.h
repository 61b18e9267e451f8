/* Catches misspelt MCA parameters. Open MPI ignores a parameter that nobody registered, and the
 * run would then measure the default. */
#pragma once

#include <stdbool.h>

#include "common/error.h"

/* The files of --tune and --am, whose parameters Open MPI 5's mpirun passes on as variables. */
#define LB_TUNE_FILES_VARIABLE "LAMBDABED_TUNE_FILES"

/* Refuses a parameter that is meant for our component in the framework, such as "btl", and is none
 * of those that it has registered. */
bool lb_check_spelling(const char *framework, lb_error *error);
