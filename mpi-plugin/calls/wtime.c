/* Open MPI adds seconds and nanoseconds as floating-point numbers, so the last bits of MPI_Wtime
 * depend on where in a second the job began. Whole nanoseconds repeat exactly. */
#include "clock/preload/libraries.h"
#include "clock/preload/next.h"

#define WRAP(symbol)                                                                               \
    LB_EXPORTED double symbol(void);                                                               \
    double symbol(void)                                                                            \
    {                                                                                              \
        lb_time nanoseconds = (lb_time)(LB_NEXT(symbol)() * LB_SECOND + 0.5);                      \
        return (double)nanoseconds / LB_SECOND;                                                    \
    }
WRAP(MPI_Wtime)
WRAP(PMPI_Wtime)
