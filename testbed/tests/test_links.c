#include "common/tests/unit.h"

#include "common/strv.h"
#include "testbed/report/links.h"

static json_t *link_of(const char *name, int up, int down, int drops)
{
    return json_pack("{ss si s[{si si si} {si si si}]}", "name", name, "bytes", up + down,
                     "directions", "bytes", up, "packets", 1, "drops", drops, "bytes", down,
                     "packets", 1, "drops", 0);
}

static long long count(const json_t *links, size_t link, size_t way, const char *key)
{
    const json_t *directions = json_object_get(json_array_get(links, link), "directions");
    return lb_json_integer(json_array_get(directions, way), key);
}

static void a_difference_is_never_negative(void **state)
{
    (void)state;
    json_t *earlier = json_pack("[o]", link_of("h0-s0", 10, 20, 5));
    json_t *later = json_pack("[o]", link_of("h0-s0", 110, 25, 7));
    json_t *reset = json_pack("[o]", link_of("h0-s0", 110, 25, 0));
    lb_error error;
    assert_true(lb_links_subtract(later, earlier, &error));
    assert_int_equal(lb_json_integer(json_array_get(later, 0), "bytes"), 105);
    assert_int_equal(count(later, 0, 0, "bytes"), 100);
    assert_int_equal(count(later, 0, 1, "bytes"), 5);
    assert_int_equal(count(later, 0, 0, "drops"), 2);
    assert_false(lb_links_subtract(reset, earlier, &error));
    assert_contains(error.text, "h0-s0 has gone backwards");
    json_decref(earlier);
    json_decref(later);
    json_decref(reset);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_difference_is_never_negative),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
