/* The subtraction of links' counters for a report. */
#include "common/tests/unit.h"

#include "testbed/report/links.h"

static json_t *direction_of(int bytes, int drops)
{
    return json_pack("{ss ss si si si si}", "from", "a", "to", "b", "bytes", bytes, "packets",
                     bytes / 5, "drops", drops, "emulator_drops", drops / 2);
}

static lb_reported_links one_link(int up, int down, int drops)
{
    json_t *json =
        json_pack("[{ss ss si s[oo]}]", "name", "h0-s0", "kind", "host", "bytes", up + down,
                  "directions", direction_of(up, drops), direction_of(down, 0));
    lb_reported_links links;
    assert_true(lb_reported_links_decode(json, &links, &(lb_error){0}));
    json_decref(json);
    return links;
}

static void a_difference_is_never_negative(void **state)
{
    (void)state;
    lb_reported_links earlier = one_link(10, 20, 5);
    lb_reported_links later = one_link(110, 25, 7);
    lb_reported_links reset = one_link(110, 25, 0);
    lb_reported_links difference = lb_reported_links_copy(&later);
    lb_error error;
    assert_true(lb_reported_links_subtract(&difference, &earlier, &error));
    assert_int_equal(lb_reported_links_bytes(&difference, "host"), 105);
    assert_int_equal(lb_reported_links_bytes(&difference, "uplink"), 0);
    assert_int_equal(lb_reported_links_bytes(&later, "host"), 135);
    const lb_reported_direction *directions = difference.items[0].directions;
    assert_int_equal(directions[0].bytes, 100);
    assert_int_equal(directions[1].bytes, 5);
    assert_int_equal(directions[0].packets, 20);
    assert_int_equal(directions[0].drops, 2);
    assert_int_equal(directions[0].emulator_drops, 1);
    assert_false(lb_reported_links_subtract(&reset, &earlier, &error));
    assert_contains(error.text, "h0-s0 has gone backwards");
    assert_false(lb_reported_links_subtract(&later, &(lb_reported_links){0}, &error));
    lb_reported_links_clear(&earlier);
    lb_reported_links_clear(&later);
    lb_reported_links_clear(&reset);
    lb_reported_links_clear(&difference);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_difference_is_never_negative),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
