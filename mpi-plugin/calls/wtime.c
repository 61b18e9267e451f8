/* MPI_Wtime for programs on the clock. Open MPI adds seconds and nanoseconds as floating-point
 * numbers, so the last bits of its own depend on where in a second the job began. This one
 * repeats exactly. Like Open MPI's, it begins at 0. */
#include "clock/preload/self.h"

static double seconds_since_first_call(void)
{
    static _Atomic lb_time origin;
    struct timespec reading;
    clock_gettime(CLOCK_MONOTONIC, &reading);
    lb_time now = lb_time_of(&reading);
    if (!origin)
        atomic_compare_exchange_strong(&origin, &(lb_time){0}, now);
    return (double)(now - origin) / LB_SECOND;
}

LB_EXPORTED double MPI_Wtime(void) __attribute__((alias("seconds_since_first_call")));
LB_EXPORTED double PMPI_Wtime(void) __attribute__((alias("seconds_since_first_call")));
