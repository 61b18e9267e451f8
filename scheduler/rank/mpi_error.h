/* What a rank and the debugger agree on about a fatal MPI error. Our Open MPI plugin exports both
 * names. It fills the variable, and calls the function before Open MPI aborts the job. */
#pragma once

#include <stdint.h>

#define LB_MPI_ERROR_VARIABLE "lb_last_mpi_error"
#define LB_MPI_ERROR_FUNCTION "lb_hold_on_mpi_error"

typedef struct {
    int32_t code;
    char text[256]; /* such as "MPI_ERR_RANK: invalid rank" */
} lb_mpi_error;
