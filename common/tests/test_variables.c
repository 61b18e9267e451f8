/* Changing lists in environment variables, and removing variables by pattern. */
#include "common/tests/unit.h"

#include <stdbool.h>
#include <stdlib.h>

#include "common/variables.h"

static void an_item_comes_first_and_only_once(void **state)
{
    (void)state;
    setenv("LIST", "", true);
    lb_variable_prepend("LIST", "/a", ':', "");
    assert_string_equal(getenv("LIST"), "/a");
    unsetenv("LIST");
    for (int repeat = 0; repeat < 2; repeat++) {
        lb_variable_prepend("LIST", "/a", ':', "/ab");
        assert_string_equal(getenv("LIST"), "/a:/ab");
    }
}

static void variables_are_removed_by_name_and_value(void **state)
{
    (void)state;
    setenv("JOB_ONE", "1", true);
    setenv("JOB_TWO", "2", true);
    setenv("JOB_AGENT", "theirs", true);
    lb_variables_remove((const char *[]){"JOB_AGENT=ours", "JOB_@(ONE|TWO)=*", NULL});
    assert_null(getenv("JOB_ONE"));
    assert_null(getenv("JOB_TWO"));
    assert_string_equal(getenv("JOB_AGENT"), "theirs");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_item_comes_first_and_only_once),
        cmocka_unit_test(variables_are_removed_by_name_and_value),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
