/* Reno's congestion window after acknowledgements, losses and timeouts. */
#include <math.h>

#include "clock/keeper/reno.h"
#include "common/tests/unit.h"

#define SEGMENT 1000

static void there_is_no_limit_before_the_first_loss(void **state)
{
    (void)state;
    lb_reno reno = {0};
    lb_reno_acknowledge(&reno, SEGMENT);
    assert_true(isinf(lb_reno_window(&reno)));
}

static void each_loss_halves_the_window_down_to_two_segments(void **state)
{
    (void)state;
    lb_reno reno = {0};
    const unsigned expected[] = {8, 4, 2, 2};
    for (size_t i = 0; i < 4; i++) {
        lb_reno_lose(&reno, 16 * SEGMENT, SEGMENT);
        assert_int_equal(lb_reno_window(&reno), expected[i] * SEGMENT);
    }
}

static void after_a_timeout_it_doubles_up_to_the_half_and_then_grows_by_a_segment(void **state)
{
    (void)state;
    lb_reno reno = {0};
    lb_reno_time_out(&reno, 16 * SEGMENT, SEGMENT);
    const unsigned expected[] = {2, 4, 8, 9, 10};
    for (size_t round_trip = 0; round_trip < 5; round_trip++) {
        assert_int_equal(lb_reno_window(&reno), expected[round_trip] * SEGMENT);
        lb_reno_acknowledge(&reno, expected[round_trip] * SEGMENT);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(there_is_no_limit_before_the_first_loss),
        cmocka_unit_test(each_loss_halves_the_window_down_to_two_segments),
        cmocka_unit_test(after_a_timeout_it_doubles_up_to_the_half_and_then_grows_by_a_segment),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
