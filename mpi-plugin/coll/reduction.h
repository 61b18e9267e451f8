/* Carries out a plan for an allreduce. Its messages have the program's own datatype. */
#pragma once

#include "ompi_config.h"

#include "ompi/op/op.h"

#include "mpi-plugin/coll/steps.h"

/* `input` may be `result` itself. Returns Open MPI's status. */
int lb_coll_reduce(lb_coll_run *run, const void *input, void *result, ompi_datatype_t *type,
                   ompi_op_t *operation);
