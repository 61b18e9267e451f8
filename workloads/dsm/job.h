/* The start and the result of a workload on the distributed shared memory. Every function but
 * lb_dsm_job_share is collective. */
#pragma once

#include <lambdabed/dsm.h>

#include "workloads/shared/job.h"

/* Like lb_job_start, with the memory's own options added, and then starts the memory. */
void lb_dsm_job_start(int argc, char **argv, const char *summary, const lb_workload_option *table);

/* Ends the job with status 2 if there is no room. */
lambdabed_dsm_address lb_dsm_job_allocate(size_t size, int placement);

/* The time after a barrier. */
double lb_dsm_job_time(void);

/* With the settings and `seconds`. */
json_t *lb_dsm_job_result(const char *workload, double seconds);

/* Where a rank's part begins, when `count` items are divided into equal contiguous parts. */
static inline size_t lb_dsm_job_share(size_t count, int rank)
{
    return count * (size_t)rank / (size_t)lb_job_ranks();
}
