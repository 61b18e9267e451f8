/* The division of hosts among machines, and the speeds that it goes by. */
#include "common/tests/unit.h"

#include <stdlib.h>

#include "common/memory.h"
#include "common/text.h"
#include "testbed/spread/core_speed.h"
#include "testbed/spread/cut.h"

static lb_topology *topology;
static lb_machines machines;
static lb_error error;

static int tear_down(void **state)
{
    (void)state;
    lb_machines_clear(&machines);
    lb_topology_free(topology);
    return 0;
}

static bool cut(const char *text, size_t count, const uint32_t *cores)
{
    topology = lb_topology_parse("t", text, strlen(text), &error);
    assert_non_null(topology);
    machines = (lb_machines){.items = lb_calloc(count, sizeof(lb_machine)), .count = count};
    for (size_t i = 0; i < count; i++)
        machines.items[i] = (lb_machine){.cores = cores[i], .speed = 1};
    return lb_cut(topology, &machines, &error);
}

static void leaves_stay_whole_and_switches_on_the_lead(void **state)
{
    (void)state;
    assert_true(cut("shape: {kind: fat-tree, ports: 4, rate: 1G}", 4, (uint32_t[]){1, 1, 1, 1}));
    for (size_t machine = 0; machine < 4; machine++)
        assert_int_equal(machines.items[machine].hosts.count, 4);
    for (uint32_t host = 0; host < 16; host += 2)
        assert_int_equal(lb_machine_of(&machines, host), lb_machine_of(&machines, host + 1));
    for (size_t node = 16; node < topology->node_count; node++)
        assert_int_equal(lb_machine_of(&machines, node), LB_LEAD);
}

static void shares_go_by_cores(void **state)
{
    uint64_t seed = 1;
    for (int trial = 0; trial < 100; trial++) {
        uint32_t cores[6];
        uint32_t all_cores = 0;
        size_t count = 2 + unit_random(&seed) % 5;
        for (size_t i = 0; i < count; i++)
            all_cores += cores[i] = 1 + (uint32_t)(unit_random(&seed) % 4);
        uint32_t leaves = 1 + (uint32_t)(unit_random(&seed) % 5);
        lb_text text =
            lb_sprintf("tree: [{fanout: %u, rate: 1G}, {fanout: %u, rate: 1G}]", all_cores, leaves);
        assert_true(cut(text.text, count, cores));
        for (size_t i = 0; i < count; i++)
            assert_int_equal(machines.items[i].hosts.count, cores[i] * leaves);
        tear_down(state);
    }
}

static void the_weakest_machine_still_gets_a_host(void **state)
{
    (void)state;
    assert_true(cut("tree: [{fanout: 3, rate: 1G}]", 3, (uint32_t[]){1, 1000, 1}));
    for (size_t machine = 0; machine < 3; machine++)
        assert_int_equal(machines.items[machine].hosts.count, 1);
}

static void hosts_that_forward_stay_on_the_lead(void **state)
{
    (void)state;
    assert_true(
        cut("hosts: 4\nlinks: [{between: [h0, h1], rate: 1G}, {between: [h1, h2], rate: 1G}, "
            "{between: [h2, h3], rate: 1G}]",
            2, (uint32_t[]){1, 8}));
    assert_memory_equal(machines.of_node, ((uint32_t[]){1, 0, 0, 1}), 4 * sizeof(uint32_t));
}

static void a_speed_within_the_scatter_counts_as_equal(void **state)
{
    (void)state;
    const lb_core_timing lead = {1000, 1020};
    assert_true(lb_core_speed((lb_core_timing){2000, 2010}, lead) == 0.5);
    assert_true(lb_core_speed((lb_core_timing){800, 810}, lead) == 1.25);
    assert_true(lb_core_speed((lb_core_timing){800, 1001}, lead) == 1);
    assert_true(lb_core_speed((lb_core_timing){1040, 1041}, lead) == 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(leaves_stay_whole_and_switches_on_the_lead, tear_down),
        cmocka_unit_test(shares_go_by_cores),
        cmocka_unit_test_teardown(the_weakest_machine_still_gets_a_host, tear_down),
        cmocka_unit_test_teardown(hosts_that_forward_stay_on_the_lead, tear_down),
        cmocka_unit_test(a_speed_within_the_scatter_counts_as_equal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
