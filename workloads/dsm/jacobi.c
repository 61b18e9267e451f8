/* lambdabed-dsm-jacobi: Laplace's equation on a square, whose rows the ranks share out. */
#include <stdlib.h>

#include "workloads/dsm/job.h"
#include "workloads/shared/mix.h"
#include "workloads/shared/result.h"

#define POINT sizeof(double)

static double initial(size_t point)
{
    return (double)(lb_mix_in(0, point) >> 44);
}

static double relaxed(double up, double down, double left, double right)
{
    return (up + down + left + right) / 4;
}

static bool is_inner(size_t point, size_t side)
{
    return side > 2 && point >= side && point < side * (side - 1) && point % side &&
           (point + 1) % side;
}

static void sweep(lambdabed_dsm_address from, lambdabed_dsm_address to, size_t side, size_t first,
                  size_t end)
{
    for (size_t point = first; point < end; point++) {
        lambdabed_dsm_address at = from + point * POINT;
        if (is_inner(point, side))
            lambdabed_dsm_store_double(to + point * POINT,
                                       relaxed(lambdabed_dsm_load_double(at - side * POINT),
                                               lambdabed_dsm_load_double(at + side * POINT),
                                               lambdabed_dsm_load_double(at - POINT),
                                               lambdabed_dsm_load_double(at + POINT)));
    }
    lambdabed_dsm_barrier();
}

/* In private memory. Returns both grids in one block, the result first if the number is even. */
static double *solve_alone(size_t side, int64_t iterations)
{
    size_t points = side * side;
    double *grids = lb_job_allocate(2 * points * POINT);
    for (size_t point = 0; point < points; point++)
        grids[point] = grids[points + point] = initial(point);
    for (int64_t i = 0; i < iterations; i++) {
        const double *from = grids + i % 2 * points;
        for (size_t at = 0; at < points; at++)
            if (is_inner(at, side))
                grids[!(i % 2) * points + at] =
                    relaxed(from[at - side], from[at + side], from[at - 1], from[at + 1]);
    }
    return grids;
}

int main(int argc, char **argv)
{
    int64_t wanted = 0, iterations = 0;
    const lb_workload_option options[] = {
        {"--side", LB_OPTION_NUMBER, &wanted, "N", "128", "points along each axis", 3, 8192},
        {"--iterations", LB_OPTION_NUMBER, &iterations, "N", "20", "sweeps", 1, 1000000},
        {0},
    };
    lb_dsm_job_start(argc, argv, "Relaxes a grid in shared memory, and checks against one process.",
                     options);
    size_t side = (size_t)wanted;
    size_t first = side * lb_dsm_job_share(side, lb_job_rank());
    size_t end = side * lb_dsm_job_share(side, lb_job_rank() + 1);
    lambdabed_dsm_address grids[2];
    for (size_t i = 0; i < 2; i++) {
        grids[i] = lb_dsm_job_allocate(side * side * POINT, LAMBDABED_DSM_BLOCKED);
        for (size_t point = first; point < end; point++)
            lambdabed_dsm_store_double(grids[i] + point * POINT, initial(point));
    }

    double began = lb_dsm_job_time();
    for (int64_t i = 0; i < iterations; i++)
        sweep(grids[i % 2], grids[!(i % 2)], side, first, end);
    json_t *result = lb_dsm_job_result("dsm-jacobi", lb_dsm_job_time() - began);
    lb_result_integer(result, "side", wanted);
    lb_result_integer(result, "iterations", iterations);

    double *alone = solve_alone(side, iterations);
    size_t wrong = 0;
    for (size_t point = first; point < end; point++)
        wrong += lambdabed_dsm_load_double(grids[iterations % 2] + point * POINT) !=
                 alone[iterations % 2 * side * side + point];
    lb_job_check("serial", wrong == 0, "%zu points of rank %d differ from one process's", wrong,
                 lb_job_rank());
    free(alone);
    return lb_job_finish(result);
}
