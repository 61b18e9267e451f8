/* Open MPI's part of a rank's setup (mpi-plugin/rank/setup.h): its BTLs and MCA parameters. */
#pragma once

/* Call it at the top of MPI_Finalize. */
void lb_provenance_record(void);
