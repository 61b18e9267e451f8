/* A rank's times in the job log, under any MPI. */
#pragma once

#include <jansson.h>
#include <stdint.h>

/* At the end of MPI_Init. `mpi` is the library's name and version, such as "MPICH 4.0.2". If MPI
 * ends and starts again, the first start counts. */
void lb_rank_times_begin(uint32_t job, uint32_t rank, const char *mpi);

/* At the start of MPI_Finalize. Returns new facts, which the caller may add to and then logs. */
json_t *lb_rank_times_end(void);
