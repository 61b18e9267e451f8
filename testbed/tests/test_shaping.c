#include "common/tests/unit.h"

#include <stdlib.h>

#include "testbed/init/shaping.h"

static void expect(lb_shaping *shaping, lb_means means, lb_wire wire, const char *commands)
{
    lb_words lines = {0};
    lb_shaping_commands(shaping, means, "p1", &wire, 1500, &lines);
    char *text = lb_words_join(lines.items, "");
    assert_string_equal(text, commands);
    free(text);
    lb_words_clear(&lines);
}

static void a_bucket_comes_with_the_first_rate_and_stays(void **state)
{
    (void)state;
    lb_shaping shaping = {0};
    expect(&shaping, LB_BY_SHAPER, (lb_wire){0}, "");
    expect(&shaping, LB_BY_SHAPER, (lb_wire){.rate = 8000000, .queue = 5000},
           "qdisc replace dev p1 root handle 1: tbf rate 1000000bps burst 3028 limit 5000\n");
    expect(&shaping, LB_BY_SHAPER, (lb_wire){0},
           "qdisc replace dev p1 root handle 1: tbf rate 125000000000bps burst 12500000 "
           "limit 8388608\n");
}

static void packets_are_turned_to_a_line_once(void **state)
{
    (void)state;
    lb_shaping shaping = {.has_bucket = true};
    expect(&shaping, LB_BY_LINE, (lb_wire){.delay = 1},
           "qdisc add dev p1 clsact\n"
           "filter add dev p1 egress u32 match u32 0 0 action mirred egress redirect "
           "dev p1-delay\n");
    expect(&shaping, LB_BY_LINE, (lb_wire){.rate = 8000},
           "qdisc replace dev p1-delay root handle 1: tbf rate 1000bps burst 3028 limit 8388608\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bucket_comes_with_the_first_rate_and_stays),
        cmocka_unit_test(packets_are_turned_to_a_line_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
