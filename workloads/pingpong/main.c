/* lambdabed-pingpong: one-way time and bandwidth, with fresh data of a chosen kind. */
#include <math.h>
#include <stdlib.h>

#include "workloads/pingpong/round_trips.h"
#include "workloads/shared/job.h"
#include "workloads/shared/result.h"

enum {
    NOBODY = -1
};

typedef struct {
    lb_sizes sizes;
    int64_t iterations, warmup, seed;
    int payload, pair[2];
    bool sync;
} settings;

/* What an initiating rank measured for one size. One-way times, in seconds. */
typedef struct {
    double median, min, mean;
    double all_pairs; /* how long all pairs' round trips took together */
} timing;

static settings read_settings(int argc, char **argv)
{
    settings set = {.pair = {NOBODY, NOBODY}};
    const lb_workload_option options[] = {
        {"--size", LB_OPTION_SIZES, &set.sizes, "SIZE,...", "512KiB", "bytes in a message", 0,
         1 << 30},
        {"--iterations", LB_OPTION_NUMBER, &set.iterations, "N", "20",
         "timed round trips for each size", 1, 10000000},
        {"--warmup", LB_OPTION_NUMBER, &set.warmup, "N", "2", "untimed round trips before those", 0,
         10000000},
        {"--data", LB_OPTION_CHOICE, &set.payload, LB_PAYLOAD_NAMES, "random",
         .help = "what the messages hold"},
        {"--seed", LB_OPTION_NUMBER, &set.seed, "N", "1", "seed of the data", 0, INT64_MAX},
        {"--pair", LB_OPTION_PAIR, set.pair, "A,B", NULL,
         "only these two ranks (default: each rank r with rank r + N/2, all at once)", 0,
         INT32_MAX},
        {"--sync", LB_OPTION_FLAG, &set.sync,
         .help = "start all pairs together for each round trip, with an untimed barrier"},
        {0},
    };
    lb_job_start(argc, argv, "Times round trips between pairs of ranks, and checks every byte.",
                 options);
    int ranks = lb_job_ranks();
    lb_job_require(ranks >= 2, "a ping-pong needs two ranks or more; use mpirun -np 2");
    lb_job_require(set.pair[0] == NOBODY ||
                       (set.pair[0] != set.pair[1] && set.pair[0] < ranks && set.pair[1] < ranks),
                   "--pair takes two different ranks from 0 to %d, not %d,%d", ranks - 1,
                   set.pair[0], set.pair[1]);
    size_t max_bytes = 0;
    for (int i = 0; i < set.sizes.count; i++)
        if (lb_round_trips_bytes(set.sizes.bytes[i]) > max_bytes)
            max_bytes = lb_round_trips_bytes(set.sizes.bytes[i]);
    lb_job_require_memory((double)max_bytes);
    return set;
}

/* The peer of a rank that initiates round trips; NOBODY for any other rank. */
static int responder_of(const settings *set, int rank)
{
    if (set->pair[0] != NOBODY)
        return rank == set->pair[0] ? set->pair[1] : NOBODY;
    int half = lb_job_ranks() / 2;
    return rank < half ? rank + half : NOBODY;
}

static lb_round_trips find_pair(const settings *set)
{
    lb_round_trips pair = {.peer = responder_of(set, lb_job_rank()),
                           .synchronised = set->sync,
                           .payload = set->payload,
                           .seed = set->seed};
    pair.initiates = pair.peer != NOBODY;
    for (int rank = 0; rank < lb_job_ranks(); rank++)
        if (responder_of(set, rank) == lb_job_rank())
            pair.peer = rank;
    MPI_Comm_split(MPI_COMM_WORLD, pair.peer == NOBODY ? MPI_UNDEFINED : 0, 0, &pair.participants);
    return pair;
}

static int by_value(const void *one, const void *other)
{
    double a = *(const double *)one, b = *(const double *)other;
    return (a > b) - (a < b);
}

static double sorted_median(double *values, size_t count)
{
    qsort(values, count, sizeof *values, by_value);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

static timing measure(const settings *set, lb_round_trips *pair, size_t size)
{
    size_t count = set->iterations;
    double *trips = lb_job_allocate(count * sizeof *trips);
    lb_round_trips_run(pair, size, set->warmup, NULL);
    timing time = {.all_pairs = lb_round_trips_run(pair, size, count, trips)};

    time.median = sorted_median(trips, count) / 2;
    time.min = trips[0] / 2;
    for (size_t i = 0; i < count; i++)
        time.mean += trips[i] / 2 / (double)count;
    free(trips);
    return time;
}

static void append_row(json_t *table, json_t *row, const timing *time, double mbit_per_second)
{
    lb_result_real(row, "median_us", time->median * 1e6);
    lb_result_real(row, "min_us", time->min * 1e6);
    lb_result_real(row, "mean_us", time->mean * 1e6);
    lb_result_real(row, "mbit_per_second", mbit_per_second);
    json_array_append_new(table, row);
}

/* Adds one size's rows, from every rank's timing. Gives the seconds that the size took. */
static double tabulate(const settings *set, int size, const timing *by_rank, json_t *result)
{
    double megabits = 8e-6 * size;
    timing total = {.min = INFINITY};
    double *medians = lb_job_allocate(lb_job_ranks() * sizeof *medians);
    int pairs = 0;
    for (int rank = 0; rank < lb_job_ranks(); rank++) {
        const timing *time = &by_rank[rank];
        if (responder_of(set, rank) == NOBODY)
            continue;
        json_t *row =
            json_pack("{s:i, s:i, s:i}", "size", size, "a", rank, "b", responder_of(set, rank));
        append_row(json_object_get(result, "pairs"), row, time, megabits / time->mean);
        medians[pairs++] = time->median;
        total.min = fmin(total.min, time->min);
        total.mean += time->mean;
        total.all_pairs = time->all_pairs;
    }
    total.mean /= pairs;
    total.median = sorted_median(medians, pairs);
    free(medians);
    /* Not the sum of the pairs' rates: a pair that finishes late has had the network to itself. */
    double rate = megabits * 2 * (double)set->iterations * pairs / total.all_pairs;
    append_row(json_object_get(result, "totals"),
               json_pack("{s:i, s:i}", "size", size, "pairs", pairs), &total, rate);
    return total.all_pairs;
}

static json_t *report(const settings *set, const timing *by_size)
{
    json_t *result = lb_result_new("pingpong", lb_job_ranks());
    json_object_set_new(result, "data", json_string(lb_payload_name(set->payload)));
    lb_result_integer(result, "seed", set->seed);
    lb_result_integer(result, "iterations", set->iterations);
    lb_result_integer(result, "warmup", set->warmup);
    json_object_set_new(result, "pairs", json_array());
    json_object_set_new(result, "totals", json_array());

    const int doubles = sizeof(timing) / sizeof(double);
    timing *by_rank = lb_job_allocate(lb_job_ranks() * sizeof *by_rank);
    double seconds = 0;
    for (int i = 0; i < set->sizes.count; i++) {
        MPI_Gather(&by_size[i], doubles, MPI_DOUBLE, by_rank, doubles, MPI_DOUBLE, 0,
                   MPI_COMM_WORLD);
        if (lb_job_rank() == 0)
            seconds += tabulate(set, (int)set->sizes.bytes[i], by_rank, result);
    }
    free(by_rank);
    lb_result_real(result, "seconds", seconds);
    return result;
}

int main(int argc, char **argv)
{
    settings set = read_settings(argc, argv);
    lb_round_trips pair = find_pair(&set);
    timing by_size[LB_MAX_SIZES] = {0};
    if (pair.peer != NOBODY) {
        for (int i = 0; i < set.sizes.count; i++)
            by_size[i] = measure(&set, &pair, set.sizes.bytes[i]);
        MPI_Comm_free(&pair.participants);
    }
    lb_sleeping_barrier(MPI_COMM_WORLD);
    lb_job_check("payload", !pair.fault[0], "%s", pair.fault);
    return lb_job_finish(report(&set, by_size));
}
