/* Times a rank's MPI calls for its report, and records them if it is traced. Only a thread's
 * outermost call counts. All of these are for use inside the library. */
#pragma once

#include "clock/preload/self.h"

void lb_call_times_enter(lb_mpi_call call, lb_mpi_call_kind kind);

/* Does nothing if the library that the thread leaves is not MPI. */
void lb_call_times_leave(void);

/* Inside MPI_Init and MPI_Finalize. */
void lb_call_times_begin_rank(void);
const lb_call_times *lb_call_times_end_rank(void);

/* A thread's work between two turns. */
typedef struct {
    lb_time began, work;
    lb_time ended; /* by the common clock */
} lb_stretch;

/* A thread's own time is early if it has shared its core or was stopped, and it learns that only at
 * its next turn. This spreads the delay evenly over the work, so that a slow computation is not
 * taken for a slow call after it. */
void lb_call_times_correct(lb_stretch stretch);
