/* Taking a measure from plain output. */
#include "common/tests/unit.h"

#include "common/memory.h"
#include "testbed/compare/pattern.h"

static void the_number_is_that_of_the_last_line_that_matches(void **state)
{
    (void)state;
    const struct {
        const char *pattern, *output;
        double number;
    } cases[] = {
        {"Loop time of ([0-9.e+-]+)", "Loop time of 9 on\nLoop time of 2.5e-1 on 4\nend", 0.25},
        {"^HPL_Tflops=(.*)$", "HPL_Tflops= 0.5 \r\nXHPL_Tflops=1\r\n", 0.5},
        {"took ([0-9.]+)", "it took 1.5.", 1.5},
        {"t =\\s*(\\S+)", "\xff t =  0.5D+01", 5},
        {"time\\.*([0-9.]+)", "time.....12.5days", 12.5},
        {"(-?[0-9]+) (ms|us)", "offset -3 ms", -3},
    };
    for (size_t i = 0; i < LB_COUNT(cases); i++) {
        double number = 0;
        assert_true(lb_pattern_find(cases[i].pattern, cases[i].output, &number, &(lb_error){0}));
        assert_true(number == cases[i].number);
    }
}

static void a_part_of_a_number_is_no_result(void **state)
{
    (void)state;
    const char *const cases[][3] = {
        {"time ([0-9.]+)", "time 1.5e-05", "takes '1.5' from the line 'time 1.5e-05'"},
        {"time ([0-9.]+)", "time 1.5D-05", "takes '1.5'"},
        {"time ([0-9]+)", "time 12.5", "takes '12'"},
        {"time.*([0-9]+)", "time 125", "takes '5'"},
        {"([0-9]+) s", "12.5 s", "takes '5'"},
        {"([0-9]+) s", "1e-05 s", "takes '05'"},
        {"([0-9]+) s", "1e+05 s", "takes '05'"},
        {"([0-9]+) s", "1e5 s", "takes '5'"},
        {"([0-9.]+) s", "1,234.5 s", "takes '234.5'"},
        {"time ([0-9]+)", "time 1,234", "takes '1'"},
        {"time ([0-9]+)", "time 1:02", "takes '1'"},
        {"time (.*)", "time 1,5", "takes '1,5'"},
        {"time (.*)", "time 1\ntime nan", "takes 'nan'"},
        {"time( [0-9])?", "time", "takes ''"},
        {"time (.*)", "nothing", "no line of the command's standard output matches"},
        {"time [0-9]+", "", "has no group"},
        {"time ([0-9]+", "", "is no regular expression"},
        {"time ([\\d.]+)", "", "write [0-9]"},
    };
    for (size_t i = 0; i < LB_COUNT(cases); i++) {
        lb_error error = {0};
        lb_pattern_find(cases[i][0], cases[i][1], &(double){0}, &error);
        assert_contains(error.text, cases[i][2]);
    }
}

static void the_first_words_name_the_number(void **state)
{
    (void)state;
    assert_string_equal(lb_pattern_name("Loop time of ([0-9.]+)").text, "Loop time");
    assert_string_equal(lb_pattern_name("^ *HPL_Tflops=(.*)").text, "HPL_Tflops");
    assert_string_equal(lb_pattern_name("([0-9]+) ms").text, "value");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_number_is_that_of_the_last_line_that_matches),
        cmocka_unit_test(a_part_of_a_number_is_no_result),
        cmocka_unit_test(the_first_words_name_the_number),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
