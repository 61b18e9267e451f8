/* The confidence intervals, against tables and against samples of known distributions. */
#include "common/tests/unit.h"

#include <stdlib.h>

#include "testbed/compare/confidence.h"

#define TRIALS 4000
#define SAMPLE(...)                                                                                \
    ((lb_sorted_sample){(double[]){__VA_ARGS__}, sizeof((double[]){__VA_ARGS__}) / 8})

static void assert_interval(lb_interval interval, double low, double high)
{
    assert_true(fabs(interval.low - low) < 2e-3 && fabs(interval.high - high) < 2e-3);
}

static void the_intervals_agree_with_tables(void **state)
{
    (void)state;
    assert_interval(lb_median_interval(SAMPLE(-1, 1)), -12.706, 12.706);
    assert_interval(lb_median_interval(SAMPLE(-1, 0, 1)), -4.303 / sqrt(3), 4.303 / sqrt(3));
    assert_interval(lb_median_interval(SAMPLE(-1, -1, 1, 1)), -3.182 / sqrt(3), 3.182 / sqrt(3));
    assert_interval(lb_median_interval(SAMPLE(1, 2, 3, 4, 5, 6, 7, 8)), 1, 8);
    assert_interval(lb_median_interval(SAMPLE(1, 2, 3, 4, 5, 6, 7, 8, 9)), 2, 8);
    assert_interval(lb_median_interval(SAMPLE(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12)), 3, 10);
    lb_sorted_sample near_two = SAMPLE(2 * exp(-0.1), 2, 2 * exp(0.1));
    double factor = exp(0.4303 / sqrt(3));
    assert_interval(lb_median_interval(near_two), 2 / factor, 2 * factor);
    assert_interval(lb_ratio_interval(near_two, SAMPLE(4, 4)), 0.5 / factor, 0.5 * factor);
    factor = exp(0.2776 * sqrt(2.0 / 3));
    assert_interval(lb_ratio_interval(near_two, near_two), 1 / factor, factor);
    assert_interval(lb_ratio_interval(SAMPLE(6, 6), SAMPLE(2, 2, 2)), 3, 3);
    assert_interval(lb_ratio_interval(SAMPLE(6, 6), SAMPLE(1, 2, 2, 2, 2, 3)), 2, 6);
}

static void a_single_value_has_no_interval(void **state)
{
    (void)state;
    assert_false(lb_interval_exists(lb_median_interval(SAMPLE(3))));
    assert_false(lb_interval_exists(lb_ratio_interval(SAMPLE(3), SAMPLE(1, 2))));
    assert_false(lb_interval_exists(lb_ratio_interval(SAMPLE(1, 2), SAMPLE(3))));
    assert_false(lb_interval_exists(lb_ratio_interval(SAMPLE(0, 2), SAMPLE(1, 3))));
}

static double uniform(uint64_t *seed)
{
    return ldexp((double)(unit_random(seed) >> 11) + 1, -53);
}

/* Both have a median of 1. The second is a fixed time and a delay, as a disturbed run has. */
static double log_normal(uint64_t *seed)
{
    double radius = sqrt(-2 * log(uniform(seed)));
    return exp(0.1 * radius * cos(2 * M_PI * uniform(seed)));
}

static double delayed(uint64_t *seed)
{
    return 1 - 0.1 * log(2 * uniform(seed));
}

static int compare_numbers(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static lb_sorted_sample draw(double (*one)(uint64_t *), uint64_t *seed, double *values,
                             size_t count)
{
    for (size_t i = 0; i < count; i++)
        values[i] = one(seed);
    qsort(values, count, sizeof *values, compare_numbers);
    return (lb_sorted_sample){values, count};
}

static bool has_one(lb_interval interval)
{
    return interval.low <= 1 && interval.high >= 1;
}

static void intervals_hold_the_true_value_about_as_often_as_they_say(void **state)
{
    (void)state;
    const size_t counts[] = {2, 3, 4, 5, 6, 10, 30};
    uint64_t seed = 1;
    for (size_t i = 0; i < 2 * sizeof counts / sizeof *counts; i++) {
        int medians = 0;
        int ratios = 0;
        for (int trial = 0; trial < TRIALS; trial++) {
            double values[2][30];
            lb_sorted_sample a =
                draw(i % 2 ? delayed : log_normal, &seed, values[0], counts[i / 2]);
            lb_sorted_sample b =
                draw(i % 2 ? delayed : log_normal, &seed, values[1], counts[i / 2]);
            medians += has_one(lb_median_interval(a));
            ratios += has_one(lb_ratio_interval(a, b));
        }
        assert_in_range(medians, TRIALS * 93 / 100, TRIALS * 99 / 100);
        assert_in_range(ratios, TRIALS * 94 / 100, TRIALS - 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_intervals_agree_with_tables),
        cmocka_unit_test(a_single_value_has_no_interval),
        cmocka_unit_test(intervals_hold_the_true_value_about_as_often_as_they_say),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
