#include "workloads/dsm/job.h"

#include <mpi.h>

#include "workloads/shared/result.h"

void lb_dsm_job_start(int argc, char **argv, const char *summary, const lb_workload_option *table)
{
    int model = -1;
    int64_t line = 0;
    int64_t entries = 0;
    lb_workload_option all[LB_MAX_OPTIONS] = {
        {"--model", LB_OPTION_CHOICE, &model, "sc|pso", NULL,
         .help = "sequential consistency, or partial store ordering (the default)"},
        {"--line", LB_OPTION_NUMBER, &line, "N", NULL, "bytes in a line (default 32)", 16, 4096},
        {"--entries", LB_OPTION_NUMBER, &entries, "N", NULL,
         "of the Transaction Buffer (default 16)", 1, 256},
    };
    for (lb_workload_option *row = all + 3; table->name;)
        *row++ = *table++;
    lb_job_start(argc, argv, summary, all);
    lambdabed_dsm_options options = {model + LAMBDABED_DSM_SC, (size_t)line, (size_t)entries, 0, 0};
    bool started = lambdabed_dsm_init(&options) == 0;
    lb_job_require(started, "%s", lambdabed_dsm_error());
}

lambdabed_dsm_address lb_dsm_job_allocate(size_t size, int placement)
{
    lambdabed_dsm_address address = lambdabed_dsm_alloc(size, placement);
    lb_job_require(address, "%s (LAMBDABED_DSM_MEMORY)", lambdabed_dsm_error());
    return address;
}

double lb_dsm_job_time(void)
{
    lambdabed_dsm_barrier();
    return MPI_Wtime();
}

json_t *lb_dsm_job_result(const char *workload, double seconds)
{
    lambdabed_dsm_options settings = lambdabed_dsm_settings();
    json_t *result = lb_result_new(workload, lb_job_ranks());
    json_object_set_new(result, "model",
                        json_string(settings.model == LAMBDABED_DSM_SC ? "sc" : "pso"));
    lb_result_integer(result, "line", (int64_t)settings.line);
    lb_result_integer(result, "entries", (int64_t)settings.entries);
    lb_result_real(result, "seconds", lb_job_max(seconds));
    return result;
}
