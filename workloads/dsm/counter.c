/* lambdabed-dsm-counter: all ranks count, under a lock and with an atomic. */
#include "workloads/dsm/job.h"
#include "workloads/shared/result.h"

int main(int argc, char **argv)
{
    int64_t increments = 0;
    const lb_workload_option options[] = {
        {"--increments", LB_OPTION_NUMBER, &increments, "N", "200", "by each rank", 1, 10000000},
        {0},
    };
    lb_dsm_job_start(argc, argv, "Counts in shared memory, and checks the totals.", options);
    /* On three pages, so that different ranks keep their directories. */
    lambdabed_dsm_address lock = lb_dsm_job_allocate(3 * LAMBDABED_DSM_PAGE, LAMBDABED_DSM_CYCLIC);
    lambdabed_dsm_address locked = lock + LAMBDABED_DSM_PAGE;
    lambdabed_dsm_address atomic = locked + LAMBDABED_DSM_PAGE;

    double began = lb_dsm_job_time();
    for (int64_t i = 0; i < increments; i++) {
        lambdabed_dsm_lock(lock);
        lambdabed_dsm_store_u64(locked, lambdabed_dsm_load_u64(locked) + 1);
        lambdabed_dsm_unlock(lock);
        lambdabed_dsm_fetch_add(atomic, 1);
    }
    json_t *result = lb_dsm_job_result("dsm-counter", lb_dsm_job_time() - began);

    long long expected = increments * lb_job_ranks();
    long long counts[] = {(long long)lambdabed_dsm_load_u64(locked),
                          (long long)lambdabed_dsm_load_u64(atomic)};
    lb_result_integer(result, "count", counts[0]);
    lb_job_check("lock", counts[0] == expected, "it reached %lld, not %lld", counts[0], expected);
    lb_job_check("atomic", counts[1] == expected, "it reached %lld, not %lld", counts[1], expected);
    return lb_job_finish(result);
}
