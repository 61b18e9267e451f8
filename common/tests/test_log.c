/* How LAMBDABED_LOG chooses each part's level. */
#include <stdlib.h>

#include "common/log.h"
#include "common/tests/unit.h"

static lb_log_level level_of(const char *list)
{
    lb_log_level level = LB_LOG_UNDECIDED;
    assert_true(lb_log_level_of(list, "transport/relay/relay.c", &level, &(lb_error){0}));
    return level;
}

static void the_last_entry_that_matches_counts(void **state)
{
    (void)state;
    assert_int_equal(level_of(NULL), LB_LOG_OFF);
    assert_int_equal(level_of("info"), LB_LOG_INFO);
    assert_int_equal(level_of("info, transport/relay=debug"), LB_LOG_DEBUG);
    assert_int_equal(level_of("debug,transport=off,clock=info"), LB_LOG_OFF);
}

static void an_unknown_level_is_refused(void **state)
{
    (void)state;
    lb_error error;
    assert_false(lb_log_level_of("clock=verbose", "", &(lb_log_level){0}, &error));
    assert_non_null(strstr(error.text, "'verbose' is not a level"));
}

static void a_level_that_is_off_evaluates_nothing(void **state)
{
    (void)state;
    int written = 0;
    setenv(LB_LOG_VARIABLE, "common/tests=info", true);
    lb_info("%d", written += 1);
    lb_debug("%d", written += 2);
    assert_int_equal(written, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_last_entry_that_matches_counts),
        cmocka_unit_test(an_unknown_level_is_refused),
        cmocka_unit_test(a_level_that_is_off_evaluates_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
