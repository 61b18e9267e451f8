#include "workloads/poisson/jacobi.h"

#define RELAXATION 0.8F

/* Without a gap, fields whose size is a power of two would all compete for the same cache sets. */
static size_t field_spacing(const lb_block *block)
{
    return (lb_block_values(block) + 1023) / 1024 * 1024 + 80;
}

size_t lb_jacobi_bytes(const lb_block *block)
{
    return (LB_COEFFICIENTS + 2) * field_spacing(block) * sizeof(float);
}

void lb_jacobi_initial_field(const lb_block *block, float *field)
{
    int last = block->grid.points[0] + 1;
    size_t plane = lb_block_index(block, 1, 0, 0);
    for (int i = 0; i < block->count[0] + 2; i++) {
        int position = block->start[0] + i;
        float value = (float)(position * position) / (float)(last * last);
        for (size_t n = 0; n < plane; n++)
            *field++ = value;
    }
}

lb_jacobi lb_jacobi_init(const lb_block *block, float *memory)
{
    static const float values[LB_COEFFICIENTS] = {
        [LB_AHEAD_I] = 1,  [LB_AHEAD_J] = 1,  [LB_AHEAD_K] = 1, [LB_BEHIND_I] = 1,
        [LB_BEHIND_J] = 1, [LB_BEHIND_K] = 1, [LB_MASK] = 1,    [LB_INVERSE_DIAGONAL] = 1.0F / 6,
    };
    size_t spacing = field_spacing(block);
    lb_jacobi jacobi = {.block = *block, .pressure = memory, .previous = memory + spacing};
    lb_jacobi_initial_field(block, jacobi.pressure);
    lb_jacobi_initial_field(block, jacobi.previous);
    for (int which = 0; which < LB_COEFFICIENTS; which++) {
        jacobi.coefficient[which] = memory + (2 + which) * spacing;
        for (size_t n = 0; n < spacing; n++)
            jacobi.coefficient[which][n] = values[which];
    }
    return jacobi;
}

static double relax_row(const lb_jacobi *jacobi, size_t first)
{
    const size_t i = lb_block_index(&jacobi->block, 1, 0, 0);
    const size_t j = lb_block_index(&jacobi->block, 0, 1, 0);
    const size_t end = first + jacobi->block.count[2];
    const lb_jacobi local = *jacobi; /* lets the compiler see that stores leave the pointers be */
    float *const *c = local.coefficient;
    const float *p = local.previous;
    double residual = 0;
    /* Only the residual's sum may be reordered, so the field is the same at any vector width. */
#pragma omp simd reduction(+ : residual)
    for (size_t n = first; n < end; n++) {
        float sum =
            c[LB_AHEAD_I][n] * p[n + i] + c[LB_AHEAD_J][n] * p[n + j] + c[LB_AHEAD_K][n] * p[n + 1];
        sum += c[LB_CROSS_IJ][n] * (p[n + i + j] - p[n + i - j] - p[n - i + j] + p[n - i - j]);
        sum += c[LB_CROSS_JK][n] * (p[n + j + 1] - p[n + j - 1] - p[n - j + 1] + p[n - j - 1]);
        sum += c[LB_CROSS_IK][n] * (p[n + i + 1] - p[n + i - 1] - p[n - i + 1] + p[n - i - 1]);
        sum += c[LB_BEHIND_I][n] * p[n - i];
        sum += c[LB_BEHIND_J][n] * p[n - j];
        sum += c[LB_BEHIND_K][n] * p[n - 1];
        sum += c[LB_SOURCE][n];
        float correction = (sum * c[LB_INVERSE_DIAGONAL][n] - p[n]) * c[LB_MASK][n];
        residual += (double)correction * correction;
        local.pressure[n] = p[n] + RELAXATION * correction;
    }
    return residual;
}

double lb_jacobi_step(lb_jacobi *jacobi)
{
    float *spare = jacobi->previous;
    jacobi->previous = jacobi->pressure;
    jacobi->pressure = spare;

    double residual = 0;
    for (int i = 1; i <= jacobi->block.count[0]; i++)
        for (int j = 1; j <= jacobi->block.count[1]; j++)
            residual += relax_row(jacobi, lb_block_index(&jacobi->block, i, j, 1));
    return residual;
}

double lb_jacobi_plain_step(const lb_block *block, const float *from, float *to)
{
    double residual = 0;
    for (int i = 1; i <= block->count[0]; i++) {
        for (int j = 1; j <= block->count[1]; j++) {
            for (int k = 1; k <= block->count[2]; k++) {
                float around = from[lb_block_index(block, i + 1, j, k)] +
                               from[lb_block_index(block, i, j + 1, k)] +
                               from[lb_block_index(block, i, j, k + 1)] +
                               from[lb_block_index(block, i - 1, j, k)] +
                               from[lb_block_index(block, i, j - 1, k)] +
                               from[lb_block_index(block, i, j, k - 1)];
                size_t here = lb_block_index(block, i, j, k);
                float correction = around * (1.0F / 6) - from[here];
                residual += (double)correction * correction;
                to[here] = from[here] + RELAXATION * correction;
            }
        }
    }
    return residual;
}
