/* lambdabed-training: data-parallel training, with one large allreduce of the gradient a step. */
#include <math.h>
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

#include "workloads/shared/job.h"
#include "workloads/shared/meter.h"
#include "workloads/shared/mix.h"
#include "workloads/shared/result.h"
#include "workloads/training/model.h"

/* Below this, float32 no longer resolves a step's progress. */
#define MIN_RELATIVE_FALL 1e-4

typedef struct {
    int64_t width, batch, iterations, seed;
    bool sync;
} settings;

typedef struct {
    lb_perceptron model;
    lb_samples samples;
    float *gradient, *workspace;
    lb_meter meter;
    /* For each step: this rank's part of the loss before it, and the fall that it predicts. Then
     * the probes of this rank's gradient, of that probe's terms' sizes, and of the summed gradient.
     */
    double *losses, *predictions, *own_probes, *magnitudes, *sum_probes;
} training;

static settings read_settings(int argc, char **argv)
{
    settings set = {0};
    const lb_workload_option options[] = {
        {"--width", LB_OPTION_NUMBER, &set.width, "N", "1024",
         "units in each layer; the gradient has 8 N^2 bytes", 2, 16384},
        {"--batch", LB_OPTION_NUMBER, &set.batch, "N", "8", "samples on each rank", 1, 65536},
        {"--iterations", LB_OPTION_NUMBER, &set.iterations, "N", "10", "steps of gradient descent",
         1, 1000000},
        {"--seed", LB_OPTION_NUMBER, &set.seed, "N", "1", "seed of the weights and the samples", 0,
         INT64_MAX},
        {"--sync", LB_OPTION_FLAG, &set.sync, .help = LB_METER_SYNC_HELP},
        {0},
    };
    lb_job_start(argc, argv,
                 "Trains a perceptron on samples that are divided among the ranks, and checks the "
                 "sums of its gradients.",
                 options);
    lb_job_require_memory(sizeof(float) * (double)(2 * lb_perceptron_size(set.width) +
                                                   lb_perceptron_workspace(set.width, set.batch)));
    return set;
}

static training prepare(const settings *set)
{
    size_t bytes = lb_perceptron_size(set->width) * sizeof(float);
    size_t records = (set->iterations + 1) * sizeof(double);
    training run = {
        .model = {set->width, set->seed, lb_job_allocate(bytes)},
        .samples = {set->batch * lb_job_rank(), set->batch, set->batch * lb_job_ranks()},
        .gradient = lb_job_allocate(bytes),
        .workspace =
            lb_job_allocate(lb_perceptron_workspace(set->width, set->batch) * sizeof(float)),
        .meter.sync = set->sync,
        .losses = lb_job_allocate(records),
        .predictions = lb_job_allocate(records),
        .own_probes = lb_job_allocate(records),
        .magnitudes = lb_job_allocate(records),
        .sum_probes = lb_job_allocate(records)};
    lb_perceptron_initialise(&run.model);
    return run;
}

static void release(training *run)
{
    free(run->model.parameters);
    free(run->gradient);
    free(run->workspace);
    free(run->losses);
    free(run->predictions);
    free(run->own_probes);
    free(run->magnitudes);
    free(run->sum_probes);
}

/* The gradient's scalar product with a fixed vector. That is linear, so the ranks' probes add up to
 * the probe of the sum. */
static double probe(training *run, double *sum_of_squares)
{
    double start = MPI_Wtime(), sum = 0, squares = 0;
    for (size_t i = 0; i < lb_perceptron_size(run->model.width); i++) {
        double term = run->gradient[i] * (1 + (double)((uint32_t)i * 0x9e3779b9U >> 16) * 0x1p-16);
        sum += term;
        squares += term * term;
    }
    if (sum_of_squares)
        *sum_of_squares = squares;
    run->meter.checking += MPI_Wtime() - start;
    return sum;
}

/* The loss's greatest curvature is about the inverse of this, whatever the model's size. */
static float rate_of(const training *run)
{
    double root = 1 / sqrt((double)run->samples.total) + 1 / sqrt((double)run->model.width);
    return (float)(0.5 / (root * root));
}

static void take_step(training *run, int64_t step)
{
    run->losses[step] =
        lb_perceptron_evaluate(&run->model, run->samples, run->workspace, run->gradient);
    run->own_probes[step] = probe(run, &run->magnitudes[step]);
    double entered = lb_meter_enter(&run->meter);
    MPI_Allreduce(MPI_IN_PLACE, run->gradient, (int)lb_perceptron_size(run->model.width), MPI_FLOAT,
                  MPI_SUM, MPI_COMM_WORLD);
    run->meter.reduction += lb_meter_leave(&run->meter, entered);
    run->sum_probes[step] = probe(run, NULL);
    run->predictions[step] = lb_perceptron_descend(&run->model, run->gradient, rate_of(run));
}

static void add_up(double *records, int64_t count)
{
    MPI_Allreduce(MPI_IN_PLACE, records, (int)count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

/* Rounding errors are independent, so they grow as the root of the sum of the terms' squares. */
static void check_sums(const training *run, int64_t steps)
{
    int64_t step = 0;
    while (step < steps && fabs(run->sum_probes[step] - run->own_probes[step]) <=
                               0x1p-20 * lb_job_ranks() * sqrt(run->magnitudes[step]))
        step++;
    lb_job_check("sums", step == steps,
                 "in step %lld, rank %d did not get the sum of the gradients", (long long)step + 1,
                 lb_job_rank());
}

/* A step this short achieves between half and all of what the true gradient predicts. */
static void check_descent(const training *run, int64_t steps)
{
    int64_t step = 0;
    for (; step < steps; step++) {
        double fall = run->losses[step] - run->losses[step + 1];
        double slack = MIN_RELATIVE_FALL * run->losses[0];
        if (!(fall >= 0.5 * run->predictions[step] - slack &&
              fall <= 1.1 * run->predictions[step] + slack))
            break;
    }
    lb_job_check("descent", step == steps,
                 "in step %lld, the loss did not fall as the gradient predicts",
                 (long long)step + 1);
}

static uint64_t checksum_of(const lb_perceptron *model)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < lb_perceptron_size(model->width); i++) {
        uint32_t bits;
        memcpy(&bits, &model->parameters[i], sizeof bits);
        sum += lb_mix(i << 32 | bits);
    }
    return sum;
}

static json_t *report(const settings *set, const training *run)
{
    uint64_t checksum = checksum_of(&run->model), first = checksum;
    MPI_Bcast(&first, 1, MPI_UINT64_T, 0, MPI_COMM_WORLD);
    lb_job_check("replicas", checksum == first, "the parameters of rank %d differ from rank 0's",
                 lb_job_rank());
    json_t *result = lb_result_new("training", lb_job_ranks());
    lb_result_integer(result, "width", set->width);
    lb_result_integer(result, "batch", set->batch);
    lb_result_integer(result, "iterations", set->iterations);
    lb_result_integer(result, "seed", set->seed);
    lb_result_integer(result, "gradient_bytes",
                      (int64_t)(lb_perceptron_size(set->width) * sizeof(float)));
    lb_result_real(result, "seconds", lb_job_max(run->meter.seconds));
    lb_result_real(result, "reduction_seconds", lb_job_max(run->meter.reduction));
    if (set->sync)
        lb_result_real(result, "sync_seconds", lb_job_max(run->meter.barriers));
    lb_result_real(result, "check_seconds", lb_job_max(run->meter.checking));
    lb_result_real(result, "first_loss", run->losses[0]);
    lb_result_real(result, "loss", run->losses[set->iterations]);
    lb_result_checksum(result, checksum);
    return result;
}

int main(int argc, char **argv)
{
    settings set = read_settings(argc, argv);
    training run = prepare(&set);
    lb_meter_start(&run.meter);
    for (int64_t step = 0; step < set.iterations; step++)
        take_step(&run, step);
    lb_meter_stop(&run.meter);
    run.losses[set.iterations] =
        lb_perceptron_evaluate(&run.model, run.samples, run.workspace, NULL);
    add_up(run.losses, set.iterations + 1);
    add_up(run.own_probes, set.iterations);
    add_up(run.magnitudes, set.iterations);
    check_sums(&run, set.iterations);
    check_descent(&run, set.iterations);
    json_t *result = report(&set, &run);
    release(&run);
    return lb_job_finish(result);
}
