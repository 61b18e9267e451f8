/* Records what a rank really ran with: its program, libraries, input files, BTLs and MCA
 * parameters. `compare` uses this to tell whether two runs differ in more than was intended. */
#pragma once

/* Records the rank's "setup" (common/abi/job_log.h) if it is asked for. Call it at the top of
 * MPI_Finalize, when all that was used has been loaded and nothing has been closed. */
void lb_provenance_record(void);
