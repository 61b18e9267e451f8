/* What each rank of a run really ran with: its files, its BTLs and the variant's MCA parameters.
 * Ranks record this at MPI_Finalize when LB_JOB_LOG_SETUP_VARIABLE asks them to. No I/O. */
#pragma once

#include "common/abi/job_log.h"
#include "common/strv.h"

typedef struct {
    char *name;
    char *value; /* NULL if it was unset or overridden before the rank read it */
    bool loaded; /* Its component was. */
    char *needs; /* another parameter that it depends on and that was off, or NULL */
} lb_rank_parameter;

/* All is empty for a rank that recorded nothing. */
typedef struct {
    char *program;     /* NULL if its path is not UTF-8, or if it is gone */
    bool lost_program; /* It was replaced or removed while the rank ran. */
    lb_strv libraries, arguments, parameter_files;
    json_t *btls; /* the set of their names */
    lb_rank_parameter *parameters;
    size_t parameter_count;
} lb_rank_setup;

typedef struct {
    lb_rank_setup *items; /* one for each rank of each job */
    size_t count;
} lb_rank_setups;

/* Clear the setups afterwards, also on failure. */
bool lb_rank_setups_decode(const lb_job_list *jobs, lb_rank_setups *setups, lb_error *error);
void lb_rank_setups_clear(lb_rank_setups *setups);

/* NULL if the rank was not asked about that parameter. */
const lb_rank_parameter *lb_rank_setup_parameter(const lb_rank_setup *setup, const char *name);
