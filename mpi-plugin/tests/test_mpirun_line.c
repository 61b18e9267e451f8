#include "common/tests/unit.h"

#include <string.h>

#include "mpi-plugin/launch/mpirun_line.h"

#define WORDS(...) ((char *[]){__VA_ARGS__, NULL})

static void options_take_their_values_and_end_at_the_program(void **state)
{
    (void)state;
    assert_int_equal(lb_mpirun_option_size(WORDS("--oversubscribe", "a.out")), 1);
    assert_int_equal(lb_mpirun_option_size(WORDS("-np", "2", "a.out")), 2);
    assert_int_equal(lb_mpirun_option_size(WORDS("-host", "h0", "a.out")), 2);
    assert_int_equal(lb_mpirun_option_size(WORDS("--mca", "btl", "self", "a.out")), 3);
    assert_int_equal(lb_mpirun_option_size(WORDS("--mca", "btl")), 2);
    assert_int_equal(lb_mpirun_option_size(WORDS("-")), 1);
    assert_int_equal(lb_mpirun_option_size(WORDS("a.out", "-np")), 0);
    assert_int_equal(lb_mpirun_option_size(WORDS("--", "-np")), 0);
}

static bool is_dropped(char *parameter, char *list)
{
    char **words = WORDS("-np", "2", "--mca", parameter, list, "a", "--mca", parameter, list);
    lb_mpirun_drop_met_exclusions(words);
    bool dropped = strcmp(words[2], "a") == 0;
    assert_ptr_equal(words[dropped ? 5 : 8], list);
    assert_null(words[dropped ? 6 : 9]);
    return dropped;
}

static void only_exclusions_that_change_nothing_are_dropped(void **state)
{
    (void)state;
    assert_true(is_dropped("btl_tcp_if_exclude", "lo,docker0,127.0.0.1/8,10.1.0.0/16"));
    assert_true(is_dropped("oob_tcp_if_exclude", "eth0,10.0.0.0/16"));
    assert_false(is_dropped("btl_tcp_if_exclude", "lo,eth0"));
    assert_false(is_dropped("btl_tcp_if_exclude", "10.0.3.0/24"));
    assert_false(is_dropped("btl_tcp_if_exclude", "0.0.0.0/0"));
    assert_false(is_dropped("oob_tcp_if_exclude", "10.0.0.0/8"));
    assert_false(is_dropped("btl_tcp_if_include", "lo"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(options_take_their_values_and_end_at_the_program),
        cmocka_unit_test(only_exclusions_that_change_nothing_are_dropped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
