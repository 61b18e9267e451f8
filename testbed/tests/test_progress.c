/* What a long start says, and when. */
#include "common/tests/unit.h"

#include "testbed/cluster/progress.h"

static void a_short_start_is_silent_and_a_long_one_speaks_in_each_period(void **state)
{
    (void)state;
    lb_start_progress progress = lb_start_progress_begin(LB_SECOND);
    assert_false(lb_start_progress_is_due(&progress, 10 * LB_SECOND));
    assert_true(lb_start_progress_is_due(&progress, 11 * LB_SECOND));
    assert_false(lb_start_progress_is_due(&progress, 20 * LB_SECOND));
    assert_true(lb_start_progress_is_due(&progress, 50 * LB_SECOND));
    assert_false(lb_start_progress_is_due(&progress, 51 * LB_SECOND));
}

static void it_names_the_step_that_is_under_way(void **state)
{
    (void)state;
    lb_network_switch switches[] = {{.programmed = true}, {.connected = true}};
    lb_network_status status = {0};
    assert_string_equal(lb_start_step("", &status).text, "Mininet is starting");
    assert_string_equal(lb_start_step("3 of 9 nodes are made", &status).text,
                        "3 of 9 nodes are made");
    status = (lb_network_status){.answered = true, .switches = switches, .switch_count = 2};
    assert_string_equal(lb_start_step("old", &status).text, "1 of 2 switches are programmed");
    switches[1].programmed = true;
    assert_contains(lb_start_step("old", &status).text, "circuits");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_short_start_is_silent_and_a_long_one_speaks_in_each_period),
        cmocka_unit_test(it_names_the_step_that_is_under_way),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
