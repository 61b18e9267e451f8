/* lambdabed-poisson: a Jacobi solver in the style of the Himeno benchmark. */
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

#include "workloads/poisson/checkpoint.h"
#include "workloads/poisson/jacobi.h"
#include "workloads/shared/halo.h"
#include "workloads/shared/job.h"
#include "workloads/shared/result.h"

/* Point updates that rank 0 repeats unasked: some hundredths of a second. */
#define AFFORDABLE_UPDATES 2e7
/* Sums of doubles taken in another order agree far better than this. */
#define SUM_TOLERANCE 1e-9

enum {
    VERIFY_AUTO,
    VERIFY_QUICK,
    VERIFY_FULL
};
enum {
    SIZE_UNSET = -1,
    SIZE_XS,
    SIZE_S
};

typedef struct {
    int size, points[3], split[3], verify;
    int64_t iterations;
    const char *load, *save;
    bool sync;
} settings;

typedef struct {
    lb_jacobi jacobi;
    lb_meter meter;
    lb_halo *halo;
    int64_t first_iteration;
    double residual, own_residual;         /* of the last iteration: the grid's, and this block's */
    double residual_sum, own_residual_sum; /* over all iterations */
    int64_t rose_at;                       /* the first iteration whose residual grew, or 0 */
} solver;

static settings read_settings(int argc, char **argv)
{
    settings set = {.size = SIZE_UNSET};
    const lb_workload_option options[] = {
        {"--size", LB_OPTION_CHOICE, &set.size, "XS|S|M|L",
         .help = "32x32x64, 64x64x128, 128x128x256 or 256x256x512 points (default: S)"},
        {"--grid", LB_OPTION_TRIPLE, set.points, "IxJxK", NULL,
         "any number of points, the boundary included", 3, 8193},
        {"--split", LB_OPTION_TRIPLE, set.split, "IxJxK", NULL,
         "ranks along each axis (default: the split with the least halo)", 1, 8191},
        {"--iterations", LB_OPTION_NUMBER, &set.iterations, "N", "100",
         "iterations to run, after those of a loaded checkpoint", 1, 1000000000},
        {"--load", LB_OPTION_PATH, &set.load, "FILE", .help = "start from a checkpoint"},
        {"--save", LB_OPTION_PATH, &set.save, "FILE", .help = "write a checkpoint at the end"},
        {"--sync", LB_OPTION_FLAG, &set.sync, .help = LB_METER_SYNC_HELP},
        {"--verify", LB_OPTION_CHOICE, &set.verify, "auto|quick|full", "auto",
         .help = "full repeats the run on rank 0; auto does so for small runs"},
        {0},
    };
    lb_job_start(argc, argv, "Solves a Poisson equation by 19-point Jacobi iteration in float32.",
                 options);
    lb_job_require(set.size == SIZE_UNSET || !set.points[0], "give --size or --grid, not both");
    if (!set.points[0]) {
        set.points[0] = set.points[1] = 32 << (set.size == SIZE_UNSET ? SIZE_S : set.size);
        set.points[2] = 2 * set.points[0];
    }
    return set;
}

static lb_grid decompose(const settings *set)
{
    const int *points = set->points, *split = set->split;
    lb_grid grid = {.points = {points[0] - 2, points[1] - 2, points[2] - 2},
                    .split = {split[0], split[1], split[2]},
                    .word = sizeof(float)};
    if (!split[0]) {
        lb_job_require(lb_grid_balance(&grid, lb_job_ranks()),
                       "a %dx%dx%d grid cannot be split among %d ranks; use a larger grid or "
                       "another number of ranks",
                       points[0], points[1], points[2], lb_job_ranks());
        return grid;
    }
    int64_t needed = (int64_t)split[0] * split[1] * split[2];
    lb_job_require(needed == lb_job_ranks(),
                   "--split %dx%dx%d needs %" PRId64 " ranks and the job has %d; change it or -np",
                   split[0], split[1], split[2], needed, lb_job_ranks());
    for (int axis = 0; axis < 3; axis++)
        lb_job_require(split[axis] <= grid.points[axis],
                       "--split puts %d ranks along an axis with %d inner points; split another "
                       "axis or use a larger grid",
                       split[axis], grid.points[axis]);
    return grid;
}

static double inner_points(const lb_grid *grid)
{
    return (double)grid->points[0] * grid->points[1] * grid->points[2];
}

static bool repeats_serially(const settings *set, const lb_grid *grid)
{
    if (set->verify != VERIFY_AUTO)
        return set->verify == VERIFY_FULL;
    return inner_points(grid) * (double)set->iterations <= AFFORDABLE_UPDATES;
}

/* Checks and checkpoints need one more field of the block, or on rank 0 up to two of the grid. */
static void require_memory(const settings *set, const lb_block *block)
{
    lb_block whole = lb_block_whole(&block->grid);
    bool holds_all = lb_job_rank() == 0 && (set->save || repeats_serially(set, &block->grid));
    size_t extra = holds_all ? 2 * lb_block_values(&whole) : lb_block_values(block);
    lb_job_require_memory((double)(lb_jacobi_bytes(block) + extra * sizeof(float)));
}

static double reduce(lb_meter *meter, double own)
{
    double entered = lb_meter_enter(meter);
    double sum = lb_job_sum(own);
    meter->reduction += lb_meter_leave(meter, entered);
    return sum;
}

/* The iteration's matrix is symmetric and contracts, so only rounding can lengthen the residual. */
static bool rose(const lb_grid *grid, double before, double after)
{
    double rounding = 8 * FLT_EPSILON * sqrt(inner_points(grid));
    return !(sqrt(after) <= sqrt(before) + rounding);
}

static void iterate(solver *run, int64_t iterations)
{
    const lb_block *block = &run->jacobi.block;
    lb_halo_exchange(run->halo, block, run->jacobi.pressure); /* opens the connections */
    run->residual = INFINITY;
    lb_meter_start(&run->meter);
    for (int64_t done = 0; done < iterations; done++) {
        run->own_residual = lb_jacobi_step(&run->jacobi);
        lb_halo_exchange(run->halo, block, run->jacobi.pressure);
        double residual = reduce(&run->meter, run->own_residual);
        if (!run->rose_at && rose(&block->grid, run->residual, residual))
            run->rose_at = run->first_iteration + done + 1;
        run->residual = residual;
        run->residual_sum += residual;
        run->own_residual_sum += run->own_residual;
    }
    lb_meter_stop(&run->meter);
    MPI_Barrier(MPI_COMM_WORLD); /* the checks must not slow a rank that is still being timed */
}

static bool sums_agree(double one, double other)
{
    return fabs(one - other) <= SUM_TOLERANCE * fabs(other);
}

static float *new_field(const lb_block *block)
{
    float *field = lb_job_allocate(lb_block_values(block) * sizeof *field);
    lb_jacobi_initial_field(block, field);
    return field;
}

static void check_kernel(const solver *run)
{
    const lb_block *block = &run->jacobi.block;
    float *field = new_field(block);
    double residual = lb_jacobi_plain_step(block, run->jacobi.previous, field);
    bool same = lb_block_checksum(block, field) == lb_block_checksum(block, run->jacobi.pressure);
    free(field);
    lb_job_check("kernel", same && sums_agree(run->own_residual, residual),
                 "rank %d's last iteration differs from the plain formula", lb_job_rank());
}

static void check_serially(const settings *set, const solver *run, uint64_t checksum)
{
    lb_block whole = lb_block_whole(&run->jacobi.block.grid);
    float *fields[2] = {NULL, NULL};
    for (int i = 0; i < 2 && lb_job_rank() == 0; i++)
        fields[i] = new_field(&whole);
    if (set->load)
        lb_checkpoint_load(set->load, &whole, fields[0]);

    bool same = true;
    if (lb_job_rank() == 0) {
        double residual = 0;
        for (int64_t done = 0; done < set->iterations; done++)
            residual = lb_jacobi_plain_step(&whole, fields[done % 2], fields[1 - done % 2]);
        same = lb_block_checksum(&whole, fields[set->iterations % 2]) == checksum &&
               sums_agree(run->residual, residual);
    }
    free(fields[0]);
    free(fields[1]);
    lb_job_check("serial", same, "the result differs from the same run on rank 0 alone");
}

static void check(const settings *set, const solver *run, uint64_t checksum)
{
    lb_halo_check(run->halo);
    lb_job_check("reductions", sums_agree(run->residual_sum, lb_job_sum(run->own_residual_sum)),
                 "the residuals that rank %d received are not the sums of the ranks' parts",
                 lb_job_rank());
    lb_job_check("convergence", !run->rose_at, "the residual grew in iteration %" PRId64,
                 run->rose_at);
    check_kernel(run);
    if (repeats_serially(set, &run->jacobi.block.grid))
        check_serially(set, run, checksum);
}

static json_t *report(const settings *set, const solver *run, uint64_t checksum)
{
    const lb_grid *grid = &run->jacobi.block.grid;
    json_t *result = lb_result_new("poisson", lb_job_ranks());
    lb_result_triple(result, "grid", set->points);
    lb_result_triple(result, "split", grid->split);
    lb_result_integer(result, "iterations", set->iterations);
    lb_result_integer(result, "final_iteration", run->first_iteration + set->iterations);
    double seconds = lb_meter_report(&run->meter, result);
    double flops = LB_JACOBI_FLOPS * inner_points(grid) * (double)set->iterations;
    lb_result_real(result, "mflops", flops / seconds / 1e6);
    lb_result_real(result, "residual", run->residual);
    lb_result_checksum(result, checksum);
    return result;
}

int main(int argc, char **argv)
{
    settings set = read_settings(argc, argv);
    lb_grid grid = decompose(&set);
    lb_block block = lb_block_of(&grid, lb_job_rank());
    require_memory(&set, &block);
    if (set.save)
        lb_checkpoint_probe(set.save);

    float *memory = lb_job_allocate(lb_jacobi_bytes(&block));
    solver run = {.jacobi = lb_jacobi_init(&block, memory), .meter.sync = set.sync};
    run.halo = lb_halo_new(&block, &run.meter);
    if (set.load)
        run.first_iteration = lb_checkpoint_load(set.load, &block, run.jacobi.pressure);
    iterate(&run, set.iterations);

    uint64_t checksum = lb_job_total(lb_block_checksum(&block, run.jacobi.pressure));
    check(&set, &run, checksum);
    if (set.save && lb_job_verified())
        lb_checkpoint_save(set.save, &block, run.jacobi.pressure,
                           run.first_iteration + set.iterations);
    json_t *result = report(&set, &run, checksum);
    lb_halo_free(run.halo);
    free(memory);
    return lb_job_finish(result);
}
