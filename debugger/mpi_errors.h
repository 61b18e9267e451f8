/* Stops a job at a fatal MPI error, in the function that scheduler/rank/mpi_error.h names. */
#pragma once

#include "debugger/state.h"

/* Sets a breakpoint there, which the user does not see, unless the rank has it. The rank must have
 * a GDB of its own. */
void lb_catch_mpi_errors(lb_debugger *session, size_t rank);

/* Gives each rank that has stopped there its error as the reason. The job's status becomes the
 * first one's code, as it would under mpirun. */
void lb_note_mpi_errors(lb_debugger *session);
