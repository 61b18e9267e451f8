/* What a rank really ran with, for `compare`: its files, and its MCA parameters. */
#pragma once

/* Records the rank's "setup" (common/abi/job_log.h) if it is asked for. Call it at the top of
 * MPI_Finalize, when all that was used has been loaded and nothing has been closed. */
void lb_provenance_record(void);
