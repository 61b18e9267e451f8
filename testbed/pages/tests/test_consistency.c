/* The check of a timeline's packed tables. */
#include "common/tests/unit.h"

#include "testbed/pages/consistency.h"

static bool accepts(char *messages)
{
    lb_timeline_thread threads[2] = {{.calls = ""}, {.calls = ""}};
    lb_timeline timeline = {.threads = threads, .thread_count = 2, .messages = messages};
    lb_run_report report = {.jobs = {&(lb_logged_job){0}, 1}, .timeline = &timeline};
    return lb_page_check_report(&report, &(lb_error){0});
}

static void only_whole_rows_with_known_indices_pass(void **state)
{
    (void)state;
    assert_true(accepts(""));
    assert_true(accepts("gBCABDAABAA"));
    assert_true(accepts("AAAB///////////f"));
    assert_false(accepts("AAAB////////////B"));
    assert_false(accepts("AAACA"));
    assert_false(accepts("AAAgBA"));
    assert_false(accepts("AAAB"));
    assert_false(accepts("AAABAg"));
    assert_false(accepts("AAAB\xc3\xa9"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_whole_rows_with_known_indices_pass),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
