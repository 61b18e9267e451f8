/* The Poisson solver's stencil and its first residual. */
#include "workloads/poisson/jacobi.h"

#include <math.h>
#include <stdlib.h>

#include "workloads/tests/unit.h"

/* The benchmark's cross coefficients are zero, so no run would show a wrong term among them. */
static void each_coefficient_weighs_its_own_neighbours(void **state)
{
    (void)state;
    /* Each term at (1, 1, 1) for p = 2ij + 3jk + 5ik + i + 20j + 100k, which is 131 there. */
    const float terms[] = {
        [LB_AHEAD_I] = 139, [LB_AHEAD_J] = 156, [LB_AHEAD_K] = 239,  [LB_CROSS_IJ] = 8,
        [LB_CROSS_JK] = 12, [LB_CROSS_IK] = 20, [LB_BEHIND_I] = 123, [LB_BEHIND_J] = 106,
        [LB_BEHIND_K] = 23, [LB_SOURCE] = 1,
    };
    lb_block block = lb_block_whole(&(lb_grid){.points = {1, 1, 1}, .word = 4});
    size_t centre = lb_block_index(&block, 1, 1, 1);
    float *memory = malloc(lb_jacobi_bytes(&block));
    for (int term = 0; term <= LB_SOURCE; term++) {
        lb_jacobi jacobi = lb_jacobi_init(&block, memory);
        for (int n = 0; n < 27; n++) {
            int i = n / 9, j = n / 3 % 3, k = n % 3;
            jacobi.pressure[n] = (float)(2 * i * j + 3 * j * k + 5 * i * k + i + 20 * j + 100 * k);
        }
        for (int other = 0; other <= LB_SOURCE; other++)
            jacobi.coefficient[other][centre] = other == term ? 4 : 0;
        jacobi.coefficient[LB_INVERSE_DIAGONAL][centre] = 0.25F;
        jacobi.coefficient[LB_MASK][centre] = 2;

        float correction = 2 * (terms[term] - 131);
        assert_true(lb_jacobi_step(&jacobi) == correction * correction);
        assert_float_equal(jacobi.pressure[centre], 131 + 0.8F * correction, 1e-4);
    }
    free(memory);
}

/* The initial field's second difference is 2 / 31^2 everywhere. */
static void the_first_residual_is_the_analytic_one(void **state)
{
    (void)state;
    lb_block block = lb_block_whole(&(lb_grid){.points = {30, 30, 62}, .word = 4});
    float *memory = malloc(lb_jacobi_bytes(&block));
    lb_jacobi jacobi = lb_jacobi_init(&block, memory);
    double expected = 30 * 30 * 62 * pow(2.0 / (31 * 31) / 6, 2);
    assert_true(fabs(lb_jacobi_step(&jacobi) / expected - 1) < 1e-3);
    free(memory);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_coefficient_weighs_its_own_neighbours),
        cmocka_unit_test(the_first_residual_is_the_analytic_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
