/* The workloads' options: defaults, values and errors. */
#include "workloads/shared/options.h"

#include <string.h>

#include "workloads/tests/unit.h"

static bool flag;
static int64_t number;
static int choice, triple[3], pair[2];
static const char *path;
static lb_sizes sizes;
static lb_option_error error;

static const lb_workload_option table[] = {
    {"--flag", LB_OPTION_FLAG, &flag, .help = ""},
    {"--number", LB_OPTION_NUMBER, &number, "N", "7", "", 1, 100},
    {"--choice", LB_OPTION_CHOICE, &choice, "XS|S|M", "S", .help = ""},
    {"--path", LB_OPTION_PATH, &path, "FILE", .help = ""},
    {"--triple", LB_OPTION_TRIPLE, triple, "IxJxK", NULL, "", 3, 999},
    {"--pair", LB_OPTION_PAIR, pair, "A,B", NULL, "", 0, 9},
    {"--sizes", LB_OPTION_SIZES, &sizes, "SIZE,...", NULL, "", 0, 1 << 30},
    {0},
};

static bool parse(char *name, char *value)
{
    return lb_options_parse(table, value ? 3 : 2, (char *[]){"program", name, value, NULL}, &error);
}

static void defaults_apply_until_replaced(void **state)
{
    (void)state;
    assert_true(parse("--flag", NULL));
    assert_true(flag);
    assert_int_equal(number, 7);
    assert_int_equal(choice, 1);
    assert_true(parse("--number=100", NULL));
    assert_int_equal(number, 100);
}

static void values_are_read_as_typed(void **state)
{
    (void)state;
    assert_true(parse("--choice", "m"));
    assert_int_equal(choice, 2);
    assert_true(parse("--path=a=b", NULL));
    assert_string_equal(path, "a=b");
    assert_true(parse("--triple", "129x3X257"));
    assert_memory_equal(triple, ((int[]){129, 3, 257}), sizeof triple);
    assert_true(parse("--pair", "9,0"));
    assert_memory_equal(pair, ((int[]){9, 0}), sizeof pair);

    const int64_t bytes[] = {0, 8, 524288, 4096, 2000, 3000000, 1 << 30};
    assert_true(parse("--sizes", "0,8B,512KiB,4k,2 kB,3MB,1GiB"));
    assert_int_equal(sizes.count, 7);
    assert_memory_equal(sizes.bytes, bytes, sizeof bytes);
}

static void bad_values_are_refused_by_name(void **state)
{
    (void)state;
    char *bad[][2] = {
        {"--number", "0"},     {"--number", "101"},     {"--number", "-1"},
        {"--number", "1e2"},   {"--number", ""},        {"--number", "99999999999999999999"},
        {"--number", NULL},    {"--number", "1,2"},     {"--choice", "X"},
        {"--path", ""},        {"--path", "--flag"},    {"--triple", "3x3"},
        {"--triple", "3x3x2"}, {"--triple", "3x3x3x3"}, {"--pair", "1,"},
        {"--sizes", "2GiB"},   {"--sizes", "1.5MiB"},   {"--sizes", "8,,8"},
        {"--sizes", "8Mbit"},  {"--numbers", "1"},      {"--sizes", "9223372036854775807G"},
    };
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
        assert_false(parse(bad[i][0], bad[i][1]));
        assert_non_null(strstr(error.text, bad[i][0]));
    }
    assert_false(parse("--flag=no", NULL));
    assert_string_equal(error.text, "--flag takes no value, not \"no\"");
    assert_false(parse("--path", "--flag"));
    assert_string_equal(error.text, "--path needs a value: FILE");
}

static void the_first_unknown_word_is_named(void **state)
{
    (void)state;
    char *unknown[] = {"--num", "--p", "-xy", "-", "--", "operand", "--usage"};
    for (size_t i = 0; i < sizeof unknown / sizeof *unknown; i++) {
        char expected[80];
        snprintf(expected, sizeof expected, "unknown option \"%s\"; --help lists them", unknown[i]);
        char *argv[] = {"program", "--number", "5", unknown[i], "6", NULL};
        assert_false(lb_options_parse(table, 5, argv, &error));
        assert_string_equal(error.text, expected);
    }
}

static void a_list_of_sizes_has_a_limit(void **state)
{
    (void)state;
    char list[2 * LB_MAX_SIZES + 2] = "";
    for (size_t i = 0; i + 1 < sizeof list; i++)
        list[i] = i % 2 ? ',' : '1';
    assert_false(parse("--sizes", list));
    assert_true(parse("--sizes", list + 2));
    assert_int_equal(sizes.count, LB_MAX_SIZES);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(defaults_apply_until_replaced),
        cmocka_unit_test(values_are_read_as_typed),
        cmocka_unit_test(bad_values_are_refused_by_name),
        cmocka_unit_test(the_first_unknown_word_is_named),
        cmocka_unit_test(a_list_of_sizes_has_a_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
