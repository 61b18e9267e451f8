/* Puts a stop for the debugger in front of MPI_ERRORS_ARE_FATAL (scheduler/rank/mpi_error.h). A
 * debugger that is attached has a breakpoint there, and otherwise the scheduler may hold the job
 * for one. The error then takes its usual course. */
#pragma once

#include "common/abi/request_page.h"

void lb_fatal_errors_begin(lb_request_page *own_page);
void lb_fatal_errors_end(void);
