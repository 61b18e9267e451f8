#include "workloads/multigrid/operators.h"

/* The nine rows of a field that a row's stencil touches. */
typedef struct {
    const double *centre, *beside[4], *diagonal[4];
} rows;

static rows rows_around(const lb_block *block, const double *field, int i, int j)
{
    const double *centre = field + lb_block_index(block, i, j, 0);
    size_t plane = lb_block_index(block, 1, 0, 0), row = lb_block_index(block, 0, 1, 0);
    return (rows){
        centre,
        {centre - row, centre + row, centre - plane, centre + plane},
        {centre - plane - row, centre - plane + row, centre + plane - row, centre + plane + row},
    };
}

static inline double column(const double *const four[4], int k)
{
    return four[0][k] + four[1][k] + four[2][k] + four[3][k];
}

static inline double weigh(const lb_stencil *stencil, const rows *near, int k)
{
    double faces = near->centre[k - 1] + near->centre[k + 1] + column(near->beside, k);
    double edges =
        column(near->beside, k - 1) + column(near->beside, k + 1) + column(near->diagonal, k);
    double corners = column(near->diagonal, k - 1) + column(near->diagonal, k + 1);
    const double *weight = stencil->weight;
    return weight[0] * near->centre[k] + weight[1] * faces + weight[2] * edges +
           weight[3] * corners;
}

void lb_operator_apply(const lb_block *block, const lb_stencil *stencil, const double *in,
                       const double *base, double *out)
{
    const lb_stencil weights = *stencil; /* a copy, which stores cannot alias */
    const int length = block->count[2];
    for (int i = 1; i <= block->count[0]; i++) {
        for (int j = 1; j <= block->count[1]; j++) {
            rows near = rows_around(block, in, i, j);
            size_t row = lb_block_index(block, i, j, 0);
#pragma omp simd
            for (int k = 1; k <= length; k++)
                out[row + k] = base[row + k] + weigh(&weights, &near, k);
        }
    }
}

/* The fine local index on which a coarse local index lies. */
static int fine_index(const lb_block *coarse, const lb_block *fine, int axis, int local)
{
    return 2 * (coarse->start[axis] + local) - fine->start[axis];
}

void lb_operator_restrict(const lb_block *fine, const double *in, const lb_block *coarse,
                          double *out)
{
    static const lb_stencil projection = {{1.0 / 2, 1.0 / 4, 1.0 / 8, 1.0 / 16}};
    for (int i = 1; i <= coarse->count[0]; i++) {
        for (int j = 1; j <= coarse->count[1]; j++) {
            rows near = rows_around(fine, in, fine_index(coarse, fine, 0, i),
                                    fine_index(coarse, fine, 1, j));
            for (int k = 1; k <= coarse->count[2]; k++)
                out[lb_block_index(coarse, i, j, k)] =
                    weigh(&projection, &near, fine_index(coarse, fine, 2, k));
        }
    }
}

/* The coarse local indices on either side of a fine one: the same if it lies on a coarse point. */
typedef struct {
    int below, above;
} bracket;

static bracket bracket_of(const lb_block *coarse, const lb_block *fine, int axis, int local)
{
    int twice = local + fine->start[axis] - 2 * coarse->start[axis];
    return (bracket){twice / 2, (twice + 1) / 2};
}

void lb_operator_prolong(const lb_block *coarse, const double *in, const lb_block *fine,
                         double *out)
{
    for (int i = 0; i < fine->count[0] + 2; i++) {
        bracket plane = bracket_of(coarse, fine, 0, i);
        for (int j = 0; j < fine->count[1] + 2; j++) {
            bracket row = bracket_of(coarse, fine, 1, j);
            const double *four[4] = {
                in + lb_block_index(coarse, plane.below, row.below, 0),
                in + lb_block_index(coarse, plane.below, row.above, 0),
                in + lb_block_index(coarse, plane.above, row.below, 0),
                in + lb_block_index(coarse, plane.above, row.above, 0),
            };
            for (int k = 0; k < fine->count[2] + 2; k++) {
                bracket point = bracket_of(coarse, fine, 2, k);
                *out++ += (column(four, point.below) + column(four, point.above)) / 8;
            }
        }
    }
}

double lb_operator_sum_of_squares(const lb_block *block, const double *field)
{
    double sum = 0;
    for (int i = 1; i <= block->count[0]; i++) {
        for (int j = 1; j <= block->count[1]; j++) {
            const double *row = field + lb_block_index(block, i, j, 1);
#pragma omp simd reduction(+ : sum)
            for (int k = 0; k < block->count[2]; k++)
                sum += row[k] * row[k];
        }
    }
    return sum;
}
