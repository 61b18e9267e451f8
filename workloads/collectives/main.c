/* lambdabed-collectives: times broadcast, allreduce, allgather and all-to-all by size. */
#include <math.h>
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

#include "workloads/collectives/calls.h"
#include "workloads/shared/job.h"
#include "workloads/shared/mix.h"
#include "workloads/shared/result.h"

typedef struct {
    lb_sizes sizes;
    int64_t iterations, warmup, seed;
    int kind; /* or LB_CALL_KINDS for all */
    size_t largest;
} settings;

typedef struct {
    char fault[160];
    uint64_t checksum;
    double seconds;
    json_t *rows;
} findings;

static settings read_settings(int argc, char **argv)
{
    settings set = {0};
    const lb_workload_option options[] = {
        {"--collective", LB_OPTION_CHOICE, &set.kind, LB_CALL_NAMES "|all", "all",
         .help = "which to time"},
        {"--size", LB_OPTION_SIZES, &set.sizes, "SIZE,...", "4KiB,64KiB,1MiB",
         "bytes in each rank's result", 4, INT64_C(1) << 32},
        {"--iterations", LB_OPTION_NUMBER, &set.iterations, "N", "5", "timed calls for each size",
         1, 1000000},
        {"--warmup", LB_OPTION_NUMBER, &set.warmup, "N", "1", "untimed calls before those", 0,
         1000000},
        {"--seed", LB_OPTION_NUMBER, &set.seed, "N", "1", "seed of the data", 0, INT64_MAX},
        {0},
    };
    lb_job_start(argc, argv, "Times MPI's collectives by size, and checks every result.", options);
    for (int i = 0; i < set.sizes.count; i++) {
        size_t size = (size_t)set.sizes.bytes[i];
        lb_job_require(lb_call_count(set.kind == LB_CALL_KINDS ? LB_CALL_ALLTOALL : set.kind, size),
                       "--size %zu has less than one value for each rank; give at least %d", size,
                       4 * lb_job_ranks());
        set.largest = size > set.largest ? size : set.largest;
    }
    lb_job_require_memory(2.0 * (double)set.largest);
    return set;
}

static uint64_t hash_of(const lb_timed_call *call)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < call->count; i++) {
        uint32_t bits;
        memcpy(&bits, &call->result[i], sizeof bits);
        hash += lb_mix(i << 32 | bits);
    }
    return lb_mix_in(hash, (uint64_t)lb_job_rank());
}

/* The ranks start together, and none checks its result until all have theirs. */
static double time_call(const lb_timed_call *call, findings *found)
{
    lb_call_prepare(call);
    MPI_Barrier(MPI_COMM_WORLD);
    double start = MPI_Wtime();
    lb_call_make(call);
    double seconds = lb_job_max(MPI_Wtime() - start);
    size_t wrong = lb_call_check(call);
    if (wrong < call->count && !found->fault[0])
        snprintf(found->fault, sizeof found->fault,
                 "value %zu of rank %d is wrong after the %s of %zu bytes", wrong, lb_job_rank(),
                 lb_call_name(call->kind), call->count * sizeof(float));
    return seconds;
}

static void measure(const settings *set, lb_timed_call call, findings *found)
{
    double first = 0, total = 0, least = INFINITY, most = 0;
    uint64_t key = lb_mix_in(lb_mix_in((uint64_t)set->seed, call.kind), call.count);
    for (int64_t i = -set->warmup; i < set->iterations; i++) {
        call.key = lb_mix_in(key, (uint64_t)i);
        double seconds = time_call(&call, found);
        first = i == -set->warmup ? seconds : first;
        if (i < 0)
            continue;
        total += seconds;
        least = fmin(least, seconds);
        most = fmax(most, seconds);
    }
    found->checksum += hash_of(&call);
    found->seconds += total;
    json_t *row = json_pack("{s:s}", "collective", lb_call_name(call.kind));
    lb_result_integer(row, "size", (int64_t)(call.count * sizeof(float)));
    lb_result_real(row, "mean_us", total / (double)set->iterations * 1e6);
    lb_result_real(row, "min_us", least * 1e6);
    lb_result_real(row, "max_us", most * 1e6);
    lb_result_real(row, "first_us", first * 1e6);
    json_array_append_new(found->rows, row);
}

int main(int argc, char **argv)
{
    settings set = read_settings(argc, argv);
    lb_timed_call call = {.input = lb_job_allocate(set.largest),
                          .result = lb_job_allocate(set.largest)};
    findings found = {.rows = json_array()};
    for (call.kind = 0; call.kind < LB_CALL_KINDS; call.kind++) {
        if (set.kind != LB_CALL_KINDS && set.kind != (int)call.kind)
            continue;
        for (int i = 0; i < set.sizes.count; i++) {
            call.count = lb_call_count(call.kind, (size_t)set.sizes.bytes[i]);
            measure(&set, call, &found);
        }
    }
    free(call.input);
    free(call.result);
    lb_job_check("results", !found.fault[0], "%s", found.fault);

    json_t *result = lb_result_new("collectives", lb_job_ranks());
    lb_result_integer(result, "seed", set.seed);
    lb_result_integer(result, "iterations", set.iterations);
    lb_result_integer(result, "warmup", set.warmup);
    json_object_set_new(result, "times", found.rows);
    lb_result_real(result, "seconds", found.seconds);
    lb_result_checksum(result, lb_job_total(found.checksum));
    return lb_job_finish(result);
}
