/* A host's part in a drain. After a job has been stopped, the daemon reads the job's data in flight
 * again and again, and reports each change. The scheduler adds up the hosts' reports, and ends the
 * drain. */
#pragma once

#include "scheduler/host/state.h"

void lb_host_drain_begin(lb_host_job *job, int64_t number);
void lb_host_drain_end(lb_host_job *job);

/* Returns when to call it again. */
lb_time lb_host_drain_step(lb_host_job *job);

lb_flight lb_host_job_flight(lb_host_job *job);
