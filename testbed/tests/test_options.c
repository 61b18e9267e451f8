/* The parser of the command line, and its errors. */
#include "common/tests/unit.h"

#include "testbed/cli/options.h"

static const lb_verb like_run = {
    .name = "run",
    .usage = "FILE -- COMMAND",
    .options = LB_TAKES(NAME) | LB_TAKES(TIMEOUT) | LB_TAKES(PROFILE) | LB_TAKES(JSON),
    .min_operands = 1,
    .max_operands = 1,
    .tail = LB_COMMAND_FOLLOWS,
};
static const lb_verb like_mpirun = {.options = LB_TAKES(REPORT),
                                    .tail = LB_MPIRUN_ARGUMENTS_FOLLOW};

static lb_arguments parsed;
static lb_error error;

#define ARGV(...) ((char *[]){__VA_ARGS__, NULL})

static const char *refusal(char **argv)
{
    assert_false(lb_arguments_parse(&like_run, argv, &parsed, &error));
    assert_true(error.bad_input);
    return error.text;
}

static void options_stand_on_either_side_and_end_at_the_command(void **state)
{
    (void)state;
    char **argv = ARGV("--name=a=b", "file", "--timeout", "1.5", "--", "ls", "--name", "--help");
    assert_true(lb_arguments_parse(&like_run, argv, &parsed, &error));
    assert_string_equal(parsed.options[LB_OPTION_NAME], "a=b");
    assert_string_equal(parsed.operands[0], "file");
    assert_null(parsed.options[LB_OPTION_HELP]);
    assert_ptr_equal(parsed.command, &argv[5]);
    lb_time timeout = 0;
    assert_true(lb_arguments_timeout(&parsed, &timeout, &error));
    assert_int_equal(timeout, 1500 * LB_MILLISECOND);

    argv = ARGV("file", "ls", "-l");
    assert_true(lb_arguments_parse(&like_run, argv, &parsed, &error));
    assert_ptr_equal(parsed.command, &argv[1]);
}

static void another_programs_options_pass_through(void **state)
{
    (void)state;
    char **argv = ARGV("--report", "r", "--report-bindings", "a.out", "--report", "x");
    assert_true(lb_arguments_parse(&like_mpirun, argv, &parsed, &error));
    assert_string_equal(parsed.options[LB_OPTION_REPORT], "r");
    assert_ptr_equal(parsed.command, &argv[2]);
    assert_string_equal(parsed.command[2], "--report");

    argv = ARGV("-np", "2", "--report", "s", "-x", "--report", "a.out");
    assert_true(lb_arguments_parse(&like_mpirun, argv, &parsed, &error));
    assert_string_equal(parsed.options[LB_OPTION_REPORT], "s");
    assert_string_equal(parsed.command[2], "-x");
    assert_string_equal(parsed.command[4], "a.out");
    assert_null(parsed.command[5]);

    assert_false(lb_arguments_parse(&like_mpirun, ARGV("--report", "-np", "2"), &parsed, &error));
    assert_contains(error.text, "--report needs a value");
}

static void mistakes_are_named(void **state)
{
    (void)state;
    assert_contains(refusal(ARGV("file", "--nmae=x", "ls")), "did you mean '--name'?");
    assert_contains(refusal(ARGV("file", "--name", "--", "ls")), "--name needs a value");
    assert_contains(refusal(ARGV("file", "--name=a", "--name=b", "ls")), "given twice");
    assert_contains(refusal(ARGV("file", "--json=no", "ls")), "takes no value");
    assert_contains(refusal(ARGV("file", "--")), "missing");
    assert_contains(refusal(ARGV("--", "ls", "-l")), "missing");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(options_stand_on_either_side_and_end_at_the_command),
        cmocka_unit_test(another_programs_options_pass_through),
        cmocka_unit_test(mistakes_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
