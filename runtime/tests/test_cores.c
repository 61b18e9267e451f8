#include "common/tests/unit.h"
#include "runtime/dilation/page.h"

static void threads_take_turns_on_one_core_and_run_side_by_side_on_two(void **state)
{
    (void)state;
    for (size_t count = 1; count <= 2; count++) {
        lb_core cores[2] = {0};
        lb_time a = 1000;
        lb_time b = 1000;
        for (int turn = 0; turn < 10; turn++) {
            a = lb_cores_book(cores, count, a, 100, false);
            b = lb_cores_book(cores, count, b, 100, false);
        }
        assert_int_equal(b, count == 1 ? 3000 : 2000);
    }
}

static void brief_work_goes_first_and_delays_the_rest(void **state)
{
    (void)state;
    lb_core core = {0};
    assert_int_equal(lb_cores_book(&core, 1, 1000, 500, false), 1500);
    assert_int_equal(lb_cores_book(&core, 1, 1100, 10, true), 1110);
    assert_int_equal(lb_cores_book(&core, 1, 1100, 10, true), 1120);
    assert_int_equal(lb_cores_book(&core, 1, 1500, 500, false), 2020);
    assert_int_equal(lb_cores_book(&core, 1, 9000, 500, false), 9500);
}

static void a_deadline_is_never_early_and_never_overflows(void **state)
{
    (void)state;
    const lb_page page = {.factor = 7.3, .epoch = 5 * LB_SECOND};
    uint64_t seed = 1;
    for (int i = 0; i < 10000; i++) {
        lb_time deadline = page.epoch + (lb_time)(unit_random(&seed) % (1000 * LB_SECOND));
        assert_in_range(lb_page_emulated(&page, lb_page_real(&page, deadline)), deadline,
                        deadline + 1);
    }
    assert_true(lb_page_real(&page, INT64_MAX / 2) > LB_SECOND * 86400 * 365 * 50);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_take_turns_on_one_core_and_run_side_by_side_on_two),
        cmocka_unit_test(brief_work_goes_first_and_delays_the_rest),
        cmocka_unit_test(a_deadline_is_never_early_and_never_overflows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
