#include "common/tests/unit.h"

#include "testbed/links.h"
#include "testbed/words.h"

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

static void drops_go_to_the_direction_that_lost_the_packet(void **state)
{
    (void)state;
    const char text[] = "name: two\ntree: [{fanout: 2, rate: 1Gbit}]\n";
    lb_error error;
    lb_topology *topology = lb_topology_parse("two", text, strlen(text), &error);
    assert_non_null(topology);
    json_t *links = json_pack("[oo]", link_of("h0-s0", 0, 0, 0), link_of("h1-s0", 0, 0, 1));
    json_t *nodes = json_pack("{s{s{si} s{si}} s{s{si si}} s{s{si}}}", "h1", "eth0", "queue_drops",
                              20, "mgmt0", "tx_bytes", 7, "s0", "p2", "socket_drops", 300,
                              "queue_drops", 4000, "head", "h1", "tx_bytes", 50);
    lb_links_complete(links, topology, nodes);
    assert_int_equal(json_array_size(links), 4);
    assert_int_equal(count(links, 0, 0, "drops") + count(links, 0, 1, "drops"), 0);
    assert_int_equal(count(links, 1, 0, "drops"), 321);
    assert_int_equal(count(links, 1, 1, "drops"), 4000);
    assert_string_equal(lb_json_text(json_array_get(links, 3), "name"), "h1-head");
    assert_int_equal(lb_json_integer(json_array_get(links, 3), "bytes"), 57);
    assert_int_equal(count(links, 3, 0, "bytes"), 7);
    json_decref(links);
    json_decref(nodes);
    lb_topology_free(topology);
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
    assert_contains(error.text, "h0-s0 was reset");
    json_decref(earlier);
    json_decref(later);
    json_decref(reset);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(drops_go_to_the_direction_that_lost_the_packet),
        cmocka_unit_test(a_difference_is_never_negative),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
