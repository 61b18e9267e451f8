/* A host's part in deadlock detection. A rank's own answer covers only the thread that is inside
 * MPI. The daemon adds what the rank's other threads do, and sends LB_GANG_PROBED. */
#pragma once

#include "scheduler/host/state.h"

void lb_host_job_probe(lb_host_job *job, uint32_t probe, bool with_flight);
