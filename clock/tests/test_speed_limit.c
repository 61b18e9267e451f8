/* How far the speed limit lets the clock go in a given real time. */
#include "clock/keeper/speed_limit.h"
#include "common/tests/unit.h"

#define MS LB_MILLISECOND

static void an_idle_clock_follows_real_time_at_its_limit(void **state)
{
    (void)state;
    lb_speed_limit limit = {.dilation = 10, .real = {7000 * MS}};
    assert_int_equal(lb_speed_limit_real_time(&limit, 30 * MS).nanoseconds, 7300 * MS + 1);
    lb_speed_limit_update(&limit, 0, (lb_real_time){7300 * MS}, true);
    assert_int_equal(limit.allowed, 30 * MS);
}

static void a_clock_that_has_fallen_behind_does_not_catch_up(void **state)
{
    (void)state;
    lb_speed_limit limit = {.dilation = 1};
    lb_speed_limit_update(&limit, 10 * MS, (lb_real_time){60000 * MS}, false);
    assert_int_equal(limit.allowed, 15 * MS);
    assert_int_equal(lb_speed_limit_real_time(&limit, 1015 * MS).nanoseconds, 61000 * MS + 1);
}

static void a_late_waking_is_made_up_for(void **state)
{
    (void)state;
    lb_speed_limit limit = {.dilation = 1};
    lb_speed_limit_update(&limit, 10 * MS, (lb_real_time){12 * MS}, false);
    assert_int_equal(limit.allowed, 12 * MS);
}

static void a_time_beyond_reach_is_never_allowed(void **state)
{
    (void)state;
    lb_speed_limit limit = {.dilation = 10000};
    assert_int_equal(lb_speed_limit_real_time(&limit, LB_NEVER).nanoseconds, LB_NEVER);
    assert_int_equal(lb_speed_limit_real_time(&limit, LB_NEVER / 4).nanoseconds, LB_NEVER);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_idle_clock_follows_real_time_at_its_limit),
        cmocka_unit_test(a_clock_that_has_fallen_behind_does_not_catch_up),
        cmocka_unit_test(a_late_waking_is_made_up_for),
        cmocka_unit_test(a_time_beyond_reach_is_never_allowed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
