/* Keeps ranks of Hydra from running without our library for MPICH. */
#pragma once

/* Before MPI_Init. It ends such a rank, which would spin in its first wait with the clock standing
 * still. */
void lb_check_hydra_rank(void);
