/* Suggestions for mistyped words, and the safe quoting of a user's text. */
#include "common/tests/unit.h"

#include "common/memory.h"
#include "common/printable.h"
#include "common/suggest.h"

static const char *suggest(const char *typed)
{
    static const char *const words[] = {"up", "run", "status", "star-2", "star-4", "threshold"};
    const char *best = lb_suggest(typed, words, LB_COUNT(words));
    return best ? best : "(none)";
}

static void suggests_the_closest_word(void **state)
{
    (void)state;
    assert_string_equal(suggest("rnu"), "run");
    assert_string_equal(suggest("STATUS"), "status");
    assert_string_equal(suggest("treshhold"), "threshold");
    assert_string_equal(suggest("thr"), "threshold");
    assert_string_equal(suggest("star4"), "star-4");
    assert_string_equal(suggest("star-4.yaml"), "star-4");
}

static void suggests_nothing_far_fetched(void **state)
{
    (void)state;
    char endless[200] = {0};
    memset(endless, 'u', sizeof endless - 1);
    assert_string_equal(suggest(""), "(none)");
    assert_string_equal(suggest("u"), "(none)");
    assert_string_equal(suggest("banana"), "(none)");
    assert_string_equal(suggest(endless), "(none)");
}

static void shows_only_printable_text(void **state)
{
    (void)state;
    assert_string_equal(LB_SHOWN("5 \u00b5s \u5149 \U0001f600"), "5 \u00b5s \u5149 \U0001f600");
    assert_string_equal(LB_SHOWN("a\033[0m\n\177"), "a?[0m??");
    assert_string_equal(LB_SHOWN("\xc2\x9b|\xc0\xaf|\xed\xa0\x80|\xe5\x85"), "??|??|???|??");
}

static void shortens_between_characters(void **state)
{
    (void)state;
    char buffer[8];
    assert_string_equal(lb_printable("1234567", buffer, sizeof buffer), "1234567");
    assert_string_equal(lb_printable("12345678", buffer, sizeof buffer), "1234...");
    assert_string_equal(lb_printable("123\u5149\u5149", buffer, sizeof buffer), "123...");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(suggests_the_closest_word),
        cmocka_unit_test(suggests_nothing_far_fetched),
        cmocka_unit_test(shows_only_printable_text),
        cmocka_unit_test(shortens_between_characters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
