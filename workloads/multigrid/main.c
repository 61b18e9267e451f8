/* lambdabed-multigrid: a periodic V-cycle with the operators and messages of NPB MG. */
#include <math.h>
#include <mpi.h>
#include <stdlib.h>

#include "workloads/multigrid/cycle.h"
#include "workloads/shared/job.h"
#include "workloads/shared/result.h"

/* A residual norm this small is rounding error, and need not fall further. */
#define NOISE_FLOOR 1e-15
/* What the benchmark allows between a norm and its published value. */
#define REFERENCE_TOLERANCE 1e-8

static const lb_stencil small_smoother = {{-3.0 / 8, 1.0 / 32, -1.0 / 64, 0}};
static const lb_stencil large_smoother = {{-3.0 / 17, 1.0 / 33, -1.0 / 61, 0}};

typedef struct {
    int64_t points, iterations;
    const lb_stencil *smoother;
    double norm; /* the published verification value */
} problem;

enum {
    CLASS_UNSET = -1,
    CLASS_S,
    CLASS_W,
    CLASS_A,
    CLASS_B,
    CLASS_C,
    CLASSES
};

static const problem classes[CLASSES] = {
    [CLASS_S] = {32, 4, &small_smoother, 0.5307707005734e-04},
    [CLASS_W] = {128, 4, &small_smoother, 0.6467329375339e-05},
    [CLASS_A] = {256, 4, &small_smoother, 0.2433365309069e-05},
    [CLASS_B] = {256, 20, &large_smoother, 0.1800564401355e-05},
    [CLASS_C] = {512, 20, &large_smoother, 0.5706732285740e-06},
};

typedef struct {
    int64_t points, iterations, warmup;
    const lb_stencil *smoother; /* NULL when only exchanging */
    bool sync;
} settings;

static settings read_settings(int argc, char **argv)
{
    settings set = {0};
    int class = CLASS_UNSET;
    bool exchange_only = false;
    const lb_workload_option options[] = {
        {"--class", LB_OPTION_CHOICE, &class, "S|W|A|B|C",
         .help = "a problem of NPB MG: 32, 128, 256, 256 or 512 points an axis (default: S)"},
        {"--grid", LB_OPTION_NUMBER, &set.points, "N", NULL, "points an axis, a power of two", 4,
         1 << LB_MAX_LEVELS},
        {"--iterations", LB_OPTION_NUMBER, &set.iterations, "N", NULL,
         "V-cycles (default: 4, or 20 for class B and from 512 points)", 1, 1000000},
        {"--warmup", LB_OPTION_NUMBER, &set.warmup, "N", "0", "untimed V-cycles, before the others",
         0, 1000000},
        {"--exchange-only", LB_OPTION_FLAG, &exchange_only,
         .help = "the same messages, of checked random bytes, with no grid and no arithmetic"},
        {"--sync", LB_OPTION_FLAG, &set.sync, .help = LB_METER_SYNC_HELP},
        {0},
    };
    lb_job_start(argc, argv, "Solves a periodic Poisson equation by multigrid V-cycles in float64.",
                 options);
    lb_job_require(class == CLASS_UNSET || !set.points, "give --class or --grid, not both");
    lb_job_require((set.points & (set.points - 1)) == 0,
                   "--grid takes a power of two, such as 64, not %d", (int)set.points);
    if (class == CLASS_UNSET)
        class = set.points >= classes[CLASS_C].points ? CLASS_C : CLASS_S;
    if (!set.points)
        set.points = classes[class].points;
    if (!set.iterations)
        set.iterations = classes[class].iterations;
    set.smoother = exchange_only ? NULL : classes[class].smoother;
    return set;
}

/* The ranks double along each axis in turn, the slowest first. */
static lb_block decompose(const settings *set)
{
    int ranks = lb_job_ranks(), points = (int)set->points;
    lb_job_require((ranks & (ranks - 1)) == 0,
                   "the number of ranks must be a power of two, not %d; change -np", ranks);
    lb_grid grid = {{points, points, points}, {1, 1, 1}, .periodic = true, .word = sizeof(double)};
    for (int doubling = 0; 1 << doubling < ranks; doubling++)
        grid.split[doubling % 3] *= 2;
    lb_job_require(points >= 2 * grid.split[0], "%d ranks need --grid %d or more, not %d", ranks,
                   2 * grid.split[0], points);
    return lb_block_of(&grid, lb_job_rank());
}

static double own_squares(const lb_hierarchy *grids, lb_meter *meter)
{
    double before = MPI_Wtime();
    const lb_level *finest = grids->level;
    double sum =
        finest->residual ? lb_operator_sum_of_squares(&finest->block, finest->residual) : 0;
    meter->checking += MPI_Wtime() - before;
    return sum;
}

/* Gives the residual's root mean square at the start and after each cycle. The caller frees it. */
static double *iterate(const settings *set, lb_hierarchy *grids, lb_meter *meter)
{
    int count = (int)set->iterations + 1;
    double *norms = lb_job_allocate(count * sizeof *norms);
    for (int cycle = 0; cycle < set->warmup; cycle++)
        lb_hierarchy_cycle(grids);
    norms[0] = own_squares(grids, meter);
    lb_meter_start(meter);
    for (int cycle = 1; cycle < count; cycle++) {
        lb_hierarchy_cycle(grids);
        norms[cycle] = own_squares(grids, meter);
    }
    lb_meter_stop(meter);

    MPI_Allreduce(MPI_IN_PLACE, norms, count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    for (int cycle = 0; cycle < count; cycle++)
        norms[cycle] = sqrt(norms[cycle] / pow((double)set->points, 3));
    return norms;
}

static void check_norms(const settings *set, const double *norms)
{
    int cycle = 1;
    while (cycle <= set->iterations &&
           (norms[cycle] < norms[cycle - 1] || norms[cycle] < NOISE_FLOOR))
        cycle++;
    lb_job_check("convergence", cycle > set->iterations, "the residual did not fall in cycle %d",
                 cycle);

    double norm = norms[set->iterations];
    for (const problem *known = classes; known < classes + CLASSES; known++)
        if (known->points == set->points && known->iterations == set->warmup + set->iterations &&
            known->smoother == set->smoother)
            lb_job_check("reference", fabs(norm / known->norm - 1) <= REFERENCE_TOLERANCE,
                         "the residual norm is %.12e, and NPB publishes %.12e", norm, known->norm);
}

int main(int argc, char **argv)
{
    settings set = read_settings(argc, argv);
    lb_block block = decompose(&set);
    if (set.smoother)
        lb_job_require_memory(lb_hierarchy_bytes(&block));
    lb_meter meter = {.sync = set.sync};
    lb_hierarchy grids = lb_hierarchy_new(&block, set.smoother, &meter);
    double *norms = iterate(&set, &grids, &meter);

    json_t *result = lb_result_new("multigrid", lb_job_ranks());
    json_object_set_new(result, "mode", json_string(set.smoother ? "solve" : "exchange-only"));
    lb_result_triple(result, "grid", block.grid.points);
    lb_result_triple(result, "split", block.grid.split);
    lb_result_integer(result, "iterations", set.iterations);
    lb_meter_report(&meter, result);
    lb_halo_check(grids.halo);
    if (set.smoother) {
        check_norms(&set, norms);
        lb_result_real(result, "residual", norms[set.iterations]);
        lb_result_checksum(result, lb_job_total(lb_block_checksum(&block, grids.level->solution)));
    }
    free(norms);
    lb_hierarchy_free(&grids);
    return lb_job_finish(result);
}
