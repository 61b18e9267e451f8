/* The back-off with which init restarts a daemon. */
#include "common/tests/unit.h"

#include "testbed/init/restart.h"

static lb_time pause_after(lb_restart *restart, lb_time lifetime)
{
    lb_restart_started(restart, LB_SECOND);
    lb_time next = lb_restart_died(restart, LB_SECOND + lifetime);
    return next == LB_NEVER ? LB_NEVER : next - LB_SECOND - lifetime;
}

static void early_deaths_wait_ever_longer_and_then_for_ever(void **state)
{
    (void)state;
    lb_restart restart = {0};
    for (int attempt = 0; attempt < LB_RESTART_ATTEMPTS; attempt++)
        assert_int_equal(pause_after(&restart, LB_MILLISECOND), 10 * LB_MILLISECOND << attempt);
    assert_int_equal(pause_after(&restart, LB_MILLISECOND), LB_NEVER);
}

static void a_healthy_life_wipes_the_record(void **state)
{
    (void)state;
    lb_restart restart = {0};
    for (int attempt = 0; attempt < LB_RESTART_ATTEMPTS; attempt++)
        pause_after(&restart, LB_RESTART_HEALTHY - 1);
    assert_int_equal(pause_after(&restart, LB_RESTART_HEALTHY), 0);
    assert_int_equal(pause_after(&restart, 0), 10 * LB_MILLISECOND);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(early_deaths_wait_ever_longer_and_then_for_ever),
        cmocka_unit_test(a_healthy_life_wipes_the_record),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
