/* The rank's part in a job that the gang scheduler runs: it waits for the other ranks at the end
 * of MPI_Init, answers the probes of deadlock detection from Open MPI's progress loop, and stops at
 * a fatal error for a debugger. In any other job these functions do nothing. */
#pragma once

#include <jansson.h>

void lb_gang_before_init(void);

/* Returns at the beginning of a time slice, once all ranks have called it. */
void lb_gang_after_init(void);

/* Returns a new object for the job log, which may be empty. */
json_t *lb_gang_before_finalize(void);
