/* Records what a rank really ran with: its program, libraries, input files and parameters.
 * `compare` uses this to tell whether two runs differ in more than was intended. */
#pragma once

#include <jansson.h>
#include <stdint.h>

/* What only the rank's MPI knows. Each returns new JSON, as common/abi/job_log.h describes it. */
typedef struct {
    json_t *(*parameter)(const char *name);
    json_t *(*parameter_files)(void);
    json_t *(*btls)(void);
} lb_setup_source;

/* Records the rank's "setup" if it is asked for. Call it at the top of MPI_Finalize, when all that
 * was used has been loaded and nothing has been closed. */
void lb_rank_setup_record(uint32_t job, uint32_t rank, const lb_setup_source *source);
