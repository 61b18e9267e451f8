/* Finds the ranks of MPICH that lack our library for it. */
#pragma once

/* Before MPI_Init. It ends such a rank of Hydra, which would spin in its first wait with the clock
 * standing still. One that runs alone is named in the verdict. */
void lb_check_hydra_rank(void);
