/* The AWG's rings as hosts leave, join and fail, and across a controller's restart. */
#include <stdlib.h>
#include <unistd.h>

#include "controller/awg/tuning.h"
#include "controller/tests/fixtures.h"

#define FIVE "tree: [{fanout: 5, rate: 100Mbit}]\nawg: {}"

/* The rings as digits: "021 34". */
static void expect_rings(const lb_rings *rings, const char *digits)
{
    char found[16] = "";
    char *end = found;
    json_t *all = lb_rings_json(rings);
    for (size_t i = 0; i < json_array_size(all); i++) {
        *end++ = ' ';
        for (size_t k = 0; k < json_array_size(json_array_get(all, i)); k++)
            *end++ = json_string_value(json_array_get(json_array_get(all, i), k))[1];
    }
    json_decref(all);
    assert_string_equal(found + 1, digits);
}

static bool set(lb_rings *rings, const char *text, lb_error *error)
{
    json_t *lists = json_loads(text, 0, NULL);
    bool done = lb_rings_set(rings, lists, error);
    json_decref(lists);
    return done;
}

static void hosts_leave_join_and_are_passed_over(void **state)
{
    (void)state;
    lb_error error;
    lb_topology *topology = topology_of(FIVE);
    lb_rings rings = lb_rings_of(topology);
    assert_true(set(&rings, "[[\"h2\", \"H1\", \"h0\"], [\"h4\"]]", &error));
    expect_rings(&rings, "021 4");
    assert_int_equal(lb_rings_wavelength(&rings, 2), 4);
    assert_int_equal(lb_rings_wavelength(&rings, 4), 0);
    assert_false(set(&rings, "[[\"h0\"], [\"h1\", \"h0\"]]", &error));
    assert_contains(error.text, "h0 is named twice");
    assert_false(lb_rings_leave(&rings, 3, &error) || lb_rings_join(&rings, 0, 4, &error));
    assert_true(lb_rings_join(&rings, 3, LB_NO_NODE, &error));
    expect_rings(&rings, "0231 4");
    assert_true(lb_rings_leave(&rings, 0, &error) && lb_rings_join(&rings, 0, 4, &error));
    expect_rings(&rings, "04 123");
    rings.failed[0] = rings.failed[2] = true;
    expect_rings(&rings, "13 4");
    lb_topology_free(topology);
}

static void the_table_is_a_cyclic_router(void **state)
{
    (void)state;
    lb_flow_set program = {0};
    lb_flows_add_awg(&program, 5);
    assert_int_equal(program.count, 25);
    lb_flow_set sorted = lb_flows_sorted(&program);
    assert_true(
        lb_flows_contain(&sorted, &(lb_flow){400, .in_port = 4, .tag = 1 + 3, .output = 2}));
    assert_true(
        lb_flows_contain(&sorted, &(lb_flow){400, .in_port = 4, .tag = 1, .output = 0xfffffff8}));
    lb_flows_clear(&sorted);
    lb_flows_clear(&program);
}

static void a_restarted_controller_keeps_the_rings_and_waits_a_while_for_boards(void **state)
{
    (void)state;
    char path[] = "/tmp/lambdabed-rings-XXXXXX";
    close(mkstemp(path));
    lb_error error;
    lb_awg_tuning tuning;
    lb_topology *topology = topology_of(FIVE);
    assert_true(lb_awg_tuning_init(&tuning, topology, path, 0, &error));
    lb_awg_tuning_update(&tuning, 100 * LB_SECOND);
    assert_int_equal(tuning.epoch, 0);
    lb_rings rings = tuning.rings;
    assert_true(set(&rings, "[[\"h0\", \"h2\", \"h1\"]]", &error) &&
                lb_awg_tuning_want(&tuning, &rings, &error));
    lb_awg_tuning_clear(&tuning);

    assert_true(lb_awg_tuning_init(&tuning, topology, path, LB_SECOND, &error));
    tuning.boards[0].connections = tuning.boards[1].connections = 1;
    lb_awg_tuning_update(&tuning, LB_BOARDS_TIMEOUT);
    assert_int_equal(tuning.epoch, 0);
    lb_awg_tuning_update(&tuning, LB_SECOND + LB_BOARDS_TIMEOUT);
    expect_rings(&tuning.rings, "01");
    tuning.boards[0].settled = tuning.boards[1].settled = tuning.epoch;
    assert_true(lb_awg_tuning_is_settled(&tuning));
    tuning.boards[2].connections = 1;
    lb_awg_tuning_update(&tuning, LB_SECOND + LB_BOARDS_TIMEOUT);
    expect_rings(&tuning.rings, "021");
    assert_false(lb_awg_tuning_is_settled(&tuning));
    assert_true(unlink(tuning.path) == 0 && unlink(path) == 0);
    lb_awg_tuning_clear(&tuning);
    lb_topology_free(topology);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hosts_leave_join_and_are_passed_over),
        cmocka_unit_test(the_table_is_a_cyclic_router),
        cmocka_unit_test(a_restarted_controller_keeps_the_rings_and_waits_a_while_for_boards),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
