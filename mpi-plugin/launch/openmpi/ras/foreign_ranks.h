/* Notices ranks of another MPI. MPICH and its descendants cannot speak to Open MPI's mpirun, and
 * each of their ranks would take itself for a whole job. But they connect to the launcher that
 * PMI_PORT names, which Open MPI's own ranks never do, and wait for its answer. That holds however
 * a program is linked, and whatever script starts it. */
#pragma once

#include "orte_config.h"

#include "orte/runtime/orte_globals.h"

#include "common/error.h"

/* Listens in mpirun's event loop, and calls `found` at the first such rank. */
bool lb_foreign_watch(orte_job_t *job, void (*found)(const lb_error *why), lb_error *error);
void lb_foreign_stop(void);
