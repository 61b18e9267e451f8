/* The order in which a comparison's runs start and count, and the time that is left. */
#include "common/tests/unit.h"

#include "testbed/compare/run_queue.h"

#define NONE SIZE_MAX

/* Two variants, whose runs are numbered a b b a a b. */
static lb_run_queue queue_after(lb_compared_run *runs, size_t run_count, size_t width)
{
    lb_results results = {
        .experiment.variant_count = 2, .repeats = 3, .runs = runs, .run_count = run_count};
    return lb_run_queue_of(&results, width, NULL);
}

static size_t start(lb_run_queue *queue, lb_time now)
{
    size_t number = 0;
    return lb_run_queue_start(queue, now, &number) ? number : NONE;
}

static size_t take(lb_run_queue *queue)
{
    size_t number = 0;
    return lb_run_queue_take(queue, &number) ? number : NONE;
}

static void runs_count_in_order_however_they_end(void **state)
{
    (void)state;
    lb_run_queue queue = queue_after(NULL, 0, 2);
    assert_int_equal(start(&queue, 0), 0);
    assert_int_equal(start(&queue, 0), 1);
    assert_int_equal(start(&queue, 0), NONE);
    lb_run_queue_end(&queue, 1, false, 10);
    assert_int_equal(take(&queue), NONE);
    assert_int_equal(lb_run_queue_time_left(&queue, 10), 20); /* Four runs of 10 in two lanes. */
    assert_int_equal(start(&queue, 10), 2);
    lb_run_queue_end(&queue, 2, false, 20);
    assert_int_equal(start(&queue, 20), 3);
    lb_run_queue_end(&queue, 0, false, 100);
    for (size_t i = 0; i < 3; i++)
        assert_int_equal(take(&queue), i);
    assert_int_equal(take(&queue), NONE);
    assert_int_equal(lb_run_queue_time_left(&queue, 100), 100); /* One run of a has yet to start. */
    lb_run_queue_clear(&queue);
}

static void a_run_breaks_off_only_those_after_it(void **state)
{
    (void)state;
    lb_run_queue queue = queue_after(NULL, 0, 3);
    for (size_t i = 0; i < 3; i++)
        assert_int_equal(start(&queue, 0), i);
    lb_run_queue_end(&queue, 2, false, 1);
    lb_run_queue_end(&queue, 1, true, 2);
    assert_int_equal(start(&queue, 2), NONE);
    lb_run_queue_end(&queue, 0, false, 3);
    assert_int_equal(take(&queue), 0);
    assert_int_equal(take(&queue), 1);
    assert_int_equal(take(&queue), NONE);
    lb_run_queue_clear(&queue);
}

static void only_failed_and_missing_runs_are_due(void **state)
{
    (void)state;
    lb_compared_run runs[5] = {
        [1].fidelity.verdict = LB_VERDICT_FAILED, [2].fidelity.verdict = LB_VERDICT_DEGRADED};
    lb_run_queue queue = queue_after(runs, 5, 8);
    assert_true(queue.due == 2 && queue.width == 2);
    assert_int_equal(start(&queue, 0), 1);
    lb_run_queue_end(&queue, 1, false, 30);
    assert_int_equal(lb_run_queue_time_left(&queue, 30), 30);
    assert_int_equal(start(&queue, 30), 5);
    lb_run_queue_end(&queue, 5, false, 40);
    assert_int_equal(lb_run_queue_time_left(&queue, 40), 0);
    lb_run_queue_clear(&queue);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(runs_count_in_order_however_they_end),
        cmocka_unit_test(a_run_breaks_off_only_those_after_it),
        cmocka_unit_test(only_failed_and_missing_runs_are_due),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
