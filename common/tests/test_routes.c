/* Route tables: their round trip through JSON, and the refusal of bad ones. */
#include <jansson.h>

#include "common/abi/routes.h"
#include "common/tests/unit.h"

static void a_table_survives_the_trip(void **state)
{
    (void)state;
    lb_route routes[] = {{4, 4, 0x0a100001, 0x0a100005, 0, 0}, {7, 1, 0, 0, 0, 0}};
    lb_route own[] = {{4, 1, 0, 0, 250, 0}, {4, 4, 0x0a100001, 0x0a100005, 750, 0}};
    lb_route transit = {.from = 3, .to = 7, .via = 4};
    lb_route draining = {.local = 0x0a110001, .remote = 0x0a110003};
    json_t *reply = lb_routes_reply(&(lb_route_table){8192, 100, 2, routes, 2, own, 1, &transit, 1,
                                                      1, &draining, &draining, LB_SECOND, 1,
                                                      (uint32_t[]){2}, 125, 4000, true, 75000});
    lb_route_table table;
    lb_error error;
    assert_true(lb_routes_parse(reply, 8, &table, &error));
    assert_int_equal(table.threshold, 8192);
    assert_int_equal(table.count, 2);
    assert_memory_equal(table.routes, routes, sizeof routes);
    assert_int_equal(table.own_count, 2);
    assert_memory_equal(table.own, own, sizeof own);
    assert_int_equal(table.report_every, LB_SECOND);
    assert_int_equal(table.direct_threshold, 100);
    assert_int_equal(table.near_count, 1);
    assert_int_equal(table.near[0], 2);
    assert_int_equal(table.tree_rate, 125);
    assert_int_equal(table.circuit_rate, 4000);
    assert_true(table.has_relays);
    assert_memory_equal(table.transit, &transit, sizeof transit);
    assert_memory_equal(table.draining, &draining, sizeof draining);
    assert_memory_equal(table.spare, &draining, sizeof draining);
    lb_routes_clear(&table);
    json_decref(reply);
}

static void a_bad_entry_is_refused(void **state)
{
    (void)state;
    const char *entries[] = {
        "{\"to\":8,\"via\":0}",
        "{\"to\":1,\"via\":-1}",
        "{\"to\":1}",
        "{\"to\":1,\"via\":1,\"local\":\"10.16.0.1\"}",
        "{\"to\":1,\"via\":1,\"local\":\"10.16.0.1\",\"remote\":\"h1\"}",
    };
    for (size_t i = 0; i < sizeof entries / sizeof *entries; i++) {
        json_t *reply = json_pack("{sb si s[o]}", "ok", true, "threshold", 1, "routes",
                                  json_loads(entries[i], 0, NULL));
        lb_route_table table;
        lb_error error;
        assert_false(lb_routes_parse(reply, 8, &table, &error));
        assert_contains(error.text, "entry 0");
        json_decref(reply);
    }
}

static void a_missing_or_mistyped_key_is_refused(void **state)
{
    (void)state;
    const char *replies[] = {
        "{\"ok\":true,\"routes\":[]}",
        "{\"ok\":true,\"threshold\":1}",
        "{\"ok\":true,\"threshold\":1,\"routes\":[],\"own\":1}",
        "{\"ok\":true,\"threshold\":1,\"routes\":[],\"report_every_ns\":\"5ms\"}",
    };
    for (size_t i = 0; i < sizeof replies / sizeof *replies; i++) {
        json_t *reply = json_loads(replies[i], 0, NULL);
        lb_route_table table;
        lb_error error;
        assert_false(lb_routes_parse(reply, 8, &table, &error));
        assert_contains(error.text, "the forwarding table lacks");
        json_decref(reply);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_table_survives_the_trip),
        cmocka_unit_test(a_bad_entry_is_refused),
        cmocka_unit_test(a_missing_or_mistyped_key_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
