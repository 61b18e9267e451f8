/* Notices ranks of another MPI. MPICH and its descendants cannot speak to Open MPI's mpirun, and
 * each of their ranks would take itself for a whole job. But they connect to the launcher that
 * PMI_PORT names, which Open MPI's own ranks never do, and wait for its answer. That holds however
 * a program is linked, and whatever script starts it. */
#pragma once

#include "common/error.h"

#define LB_FOREIGN_VARIABLE "PMI_PORT"

/* Returns a socket that becomes readable at the first such rank, or -1. Sets *place to the ranks'
 * value of the variable, which the caller frees. `node` is the name of mpirun's node. */
int lb_foreign_listen(const char *node, char **place, lb_error *error);

extern const lb_error lb_foreign_refusal;
