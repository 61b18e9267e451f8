/* What `submit` and `debug` have in common: checking their arguments, and running a front end. */
#pragma once

#include "testbed/cli/launching.h"
#include "testbed/submit/front_end.h"

#define LB_SUBMIT_OPTIONS (LB_TAKES(RANKS) | LB_TAKES(BATCH) | LB_TAKES(EX))

/* Checks the number of ranks, mpirun's options and the program. */
bool lb_submission_check(const lb_arguments *arguments, lb_error *error);

/* With a job's number as the operand, it submits nothing and debugs that job. */
bool lb_submission_run(const lb_launch *launch, lb_hold hold, int *status, lb_error *error);
