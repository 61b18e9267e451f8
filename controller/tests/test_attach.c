/* Circuits between leaves, HFAST, and the limit of wavelengths. */
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "controller/optical/switching.h"
#include "controller/planner/attach/planning.h"
#include "controller/planner/estimate.h"
#include "controller/planner/planners.h"
#include "controller/tests/fixtures.h"
#include "topologies/model/routing.h"

#define TREE_16 "tree: [{fanout: 4, rate: 100Mbit}, {fanout: 4, rate: 100Mbit}]\n"
#define FAT_TREE "shape: {kind: fat-tree, ports: 4, rate: 100Mbit}\n"
#define POOL "attach: hfast, blocks: {count: 4, ports: 8}"

static bool everyone[LB_MAX_HOSTS];

static lb_host_pair pair_of(const lb_topology *topology, const char *a, const char *b)
{
    return (lb_host_pair){lb_topology_node_named(topology, a), lb_topology_node_named(topology, b)};
}

static void add_bytes(lb_demand *demand, uint32_t from, uint32_t to, double bytes)
{
    everyone[from] = everyone[to] = true;
    lb_demand_add(demand, (lb_transfer){from, to, .eligibility = LB_ANY_ROUTE, .bytes = bytes,
                                        .relays = everyone});
}

static void settle(lb_circuit_table *table, lb_time now)
{
    lb_circuit_outcome outcome;
    while (lb_circuits_next(table, &(lb_progress){.confirmed = UINT64_MAX}, now, &outcome))
        continue;
}

static void add(lb_circuit_table *table, const char *a, const char *b)
{
    lb_error error;
    assert_true(lb_circuits_add(table, pair_of(table->topology, a, b), LB_ORIGIN_USER, 0, &error));
}

static lb_flow_set flows_of(const lb_circuit_table *table, const char *name)
{
    lb_switching switching = lb_switching_of(table);
    lb_flow_set flows = {0};
    lb_switching_add_flows(&switching, lb_topology_node_named(table->topology, name), &flows);
    lb_switching_clear(&switching);
    return flows;
}

static size_t count_flows(const lb_circuit_table *table, const char *name)
{
    lb_flow_set flows = flows_of(table, name);
    size_t count = flows.count;
    lb_flows_clear(&flows);
    return count;
}

static bool ranks_remain(void *remain, const lb_circuit *circuit)
{
    (void)circuit;
    return *(bool *)remain;
}

static void a_leaf_sends_over_a_circuit_only_while_it_is_up(void **state)
{
    (void)state;
    lb_topology *topology =
        topology_of(TREE_16 "optical: {rate: 1G, attach: leaves, ports: 2, setup: 1ms}");
    lb_link_counters *counters = lb_calloc(2 * topology->link_count, sizeof *counters);
    lb_circuit_table table;
    lb_circuits_init(&table, topology, topology->optical.circuits);
    table.senders = (lb_circuit_senders){ranks_remain, &(bool){false}, counters};
    add(&table, "s0", "s1");
    add(&table, "s1", "s0");
    settle(&table, LB_MILLISECOND - 1);
    assert_int_equal(count_flows(&table, "s0"), 0);
    settle(&table, LB_MILLISECOND);
    lb_flow_set flows = flows_of(&table, "s0");
    assert_int_equal(flows.count, 4);
    for (uint32_t i = 0; i < 4; i++) {
        assert_int_equal(flows.flows[i].destination, LB_TREE_NETWORK + 5 + i);
        assert_int_equal(flows.flows[i].output, 6 + i % 2);
    }
    lb_flows_clear(&flows);

    lb_host_pair leaves = pair_of(topology, "s0", "s1");
    table.failed[leaves.b][0] = true;
    lb_error error;
    assert_true(lb_circuits_delete(&table, leaves, LB_SECOND, &error));
    assert_int_equal(count_flows(&table, "s0"), 0);
    lb_link_counters *queue =
        &counters[2 * (lb_topology_optical_link(topology, leaves.a, 1) - topology->links)];
    *queue = (lb_link_counters){.trains = 1, .last_arrival = 2 * LB_SECOND};
    settle(&table, LB_SECOND);
    settle(&table, lb_circuits_deadline(&table));
    assert_int_equal(table.count, 2);
    assert_int_equal(lb_circuits_deadline(&table), 2 * LB_SECOND);
    queue->trains = 0;
    settle(&table, 2 * LB_SECOND);
    assert_int_equal(table.count, 1);
    lb_circuits_clear(&table);
    lb_topology_free(topology);
    free(counters);
}

static void no_circuit_leads_to_a_leaf_that_has_lost_the_host(void **state)
{
    (void)state;
    lb_topology *topology =
        topology_of("hosts: 2\nswitches: [s0, s1]\nlinks:\n"
                    "- {between: [h0, s0], rate: 1G}\n- {between: [h1, s1], rate: 1G}\n"
                    "- {between: [s0, s1], rate: 1G}\n- {between: [h1, s0], rate: 1G}\n"
                    "optical: {rate: 1G, attach: leaves}");
    lb_circuit_table table;
    lb_circuits_init(&table, topology, 1);
    add(&table, "s0", "s1");
    settle(&table, 0);
    assert_int_equal(count_flows(&table, "s0"), 1);
    lb_routing_avoid(topology, (bool[6]){[1] = true});
    assert_int_equal(count_flows(&table, "s0"), 0);
    lb_circuits_clear(&table);
    lb_topology_free(topology);
}

static void blocks_keep_their_flows_until_the_ranks_have_left(void **state)
{
    (void)state;
    lb_topology *topology = topology_of(TREE_16 "optical: {rate: 1G, " POOL "}");
    lb_link_counters *counters = lb_calloc(2 * topology->link_count, sizeof *counters);
    bool remain = true;
    lb_circuit_table table;
    lb_circuits_init(&table, topology, topology->optical.circuits);
    table.senders = (lb_circuit_senders){ranks_remain, &remain, counters};
    add(&table, "h0", "b0");
    add(&table, "h1", "b0");
    add(&table, "h2", "b2");
    add(&table, "b0", "b1");
    add(&table, "b1", "b2");
    settle(&table, 0);
    lb_error error;
    assert_true(lb_circuits_delete(&table, pair_of(topology, "b1", "b2"), 0, &error));
    settle(&table, 0);
    settle(&table, LB_MILLISECOND);
    assert_int_equal(count_flows(&table, "b0"), 3);
    lb_switching switching = lb_switching_of(&table);
    lb_route_table routes = {.routes = lb_calloc(4, sizeof(lb_route))};
    lb_switching_add_routes(&switching, 0, (uint32_t[]){0, 1, 2, 3}, 4, &routes);
    assert_int_equal(routes.count, 1);
    assert_int_equal(routes.routes[0].remote, LB_OPTICAL_NETWORK + 2);
    assert_int_equal(routes.draining_count, 1);
    assert_int_equal(routes.draining[0].remote, LB_OPTICAL_NETWORK + 3);
    remain = false;
    settle(&table, LB_MILLISECOND);
    assert_int_equal(count_flows(&table, "b0"), 2);
    lb_routes_clear(&routes);
    lb_switching_clear(&switching);
    lb_circuits_clear(&table);
    lb_topology_free(topology);
    free(counters);
}

static void a_wavelength_goes_to_the_user_before_leases_and_plans(void **state)
{
    (void)state;
    lb_topology *topology = topology_of(TREE_16 "optical: {rate: 1G, wavelengths: 1}");
    lb_circuit_table table;
    lb_error error;
    lb_circuits_init(&table, topology, 8);
    assert_true(lb_circuits_add(&table, (lb_host_pair){0, 4}, LB_ORIGIN_PLANNED, 0, &error));
    assert_false(lb_circuits_add(&table, (lb_host_pair){5, 1}, LB_ORIGIN_PLANNED, 0, &error));
    assert_true(lb_circuits_lease(&table, (lb_host_pair){5, 1}, LB_CLAIM_NOW, 0));
    add(&table, "h2", "h6");
    settle(&table, 0);
    assert_int_equal(table.count, 1);
    assert_false(lb_circuits_lease(&table, (lb_host_pair){5, 1}, LB_CLAIM_NOW, 0));
    assert_false(lb_circuits_add(&table, (lb_host_pair){7, 3}, LB_ORIGIN_USER, 0, &error));
    assert_non_null(strstr(error.text, "blocked: no wavelength is free between s0 and s1"));
    assert_false(error.bad_input);
    add(&table, "h0", "h1");
    add(&table, "h3", "h8");
    lb_circuits_clear(&table);
    lb_topology_free(topology);
}

static void hfast_puts_partners_on_one_block(void **state)
{
    (void)state;
    lb_topology *topology = topology_of(TREE_16 "optical: {rate: 1G, attach: hfast, "
                                                "blocks: {count: 4, ports: 4}}");
    lb_demand demand = {0};
    for (uint32_t from = 0; from < 16; from++)
        for (uint32_t step = 4; step < 16; step += 4)
            add_bytes(&demand, from, (from + step) % 16, 1e6);
    lb_demand_merge(&demand);
    lb_splits splits = lb_planner_balanced.choose(
        &(lb_plan_resources){.topology = topology, .budget = 16}, &demand);
    assert_int_equal(splits.circuit_count, 16);
    assert_float_equal(lb_estimate_seconds(topology, &demand, &splits), 3e6 * 8 / 1e9, 1e-6);
    lb_splits_clear(&splits);
    lb_demand_clear(&demand);
    lb_topology_free(topology);
}

static void expect_within_limits(const lb_plan_resources *resources, const lb_splits *splits)
{
    const lb_topology *topology = resources->topology;
    uint32_t used[LB_MAX_NODES] = {0};
    assert_true(splits->circuit_count <= resources->budget);
    for (size_t i = 0; i < splits->circuit_count; i++) {
        lb_host_pair each = splits->circuits[i];
        assert_int_not_equal(each.a, each.b);
        assert_true(++used[each.a] <= lb_ports_of(resources, each.a));
        assert_true(++used[each.b] <= lb_ports_of(resources, each.b));
        assert_true(lb_wavelengths_left(topology, splits->circuits, i, each) > 0);
        assert_true(lb_circuit_may_repeat(topology, each) || lb_splits_count(splits, each) == 1);
    }
}

/* A live planner sees the same demand for some periods. */
static lb_splits plan_with(const lb_planner *planner, const lb_plan_resources *resources,
                           const lb_demand *demand)
{
    if (planner->choose)
        return planner->choose(resources, demand);
    lb_splits splits = {0};
    lb_plan_resources live = *resources;
    live.present = &splits;
    void *state = lb_calloc(1, planner->state_size);
    for (int period = 0; period < 3; period++)
        planner->step(state, &(lb_live_input){&live, demand, 1e-3, .period = 5e-3}, &splits);
    planner->clear(state);
    free(state);
    return splits;
}

static const lb_planner *const planners[] = {&lb_planner_switch, &lb_planner_balanced,
                                             &lb_planner_online, &lb_planner_on_demand};

static void every_planner_speeds_up_all_to_all(void **state)
{
    (void)state;
    lb_demand demand = {0};
    for (uint32_t pair = 0; pair < 256; pair++)
        if (pair / 16 != pair % 16)
            add_bytes(&demand, pair / 16, pair % 16, 1e6);
    lb_demand_merge(&demand);
    for (size_t i = 0; i < 2 * LB_COUNT(planners); i++) {
        lb_topology *topology = topology_of(TREE_16 "optical: {rate: 1G, %s}",
                                            i % 2 ? POOL : "attach: leaves, ports: 4");
        lb_splits splits = plan_with(
            planners[i / 2],
            &(lb_plan_resources){.topology = topology, .budget = topology->optical.circuits},
            &demand);
        /* Between leaves, the hosts' own links are the limit. The tree alone takes 3.84 s. */
        assert_true(lb_estimate_seconds(topology, &demand, &splits) <= (i % 2 ? 0.26 : 1.21));
        lb_splits_clear(&splits);
        lb_topology_free(topology);
    }
    lb_demand_clear(&demand);
}

static void expect_whole_routes(const lb_topology *topology, const lb_splits *splits)
{
    lb_fabric fabric = lb_fabric_of_splits(topology, splits);
    for (uint32_t pair = 0; pair < 256; pair++) {
        lb_packet_route route =
            lb_switched_route(&fabric, (lb_host_pair){pair / 16, pair % 16}, LB_ANY_ROUTE);
        uint32_t at = pair / 16;
        for (size_t i = 0; i < route.count; i++) {
            assert_int_equal(lb_directed_link_source(topology, route.directed_links[i])->node, at);
            at = lb_directed_link_source(topology, route.directed_links[i] ^ 1)->node;
        }
        assert_int_equal(at, pair % 16);
    }
    lb_fabric_clear(&fabric);
}

static void random_plans_keep_every_limit(void **state)
{
    (void)state;
    unsigned seed = 1;
    for (unsigned round = 0; round < 90; round++) {
        char *attach = round % 3 == 0   ? lb_strdup("attach: hosts")
                       : round % 3 == 1 ? lb_strdup("attach: leaves")
                                        : lb_format("attach: hfast, blocks: {count: %d, ports: %d}",
                                                    1 + rand_r(&seed) % 6, 2 + rand_r(&seed) % 8);
        lb_topology *topology = topology_of("%soptical: {rate: 1G, %s, ports: %d, wavelengths: %u}",
                                            round % 2 ? TREE_16 : FAT_TREE, attach,
                                            1 + rand_r(&seed) % 3, 1 + round % 5 / 3);
        lb_demand demand = {0};
        for (int count = rand_r(&seed) % 60; count >= 0; count--) {
            uint32_t from = (uint32_t)rand_r(&seed) % 16;
            add_bytes(&demand, from, (from + 1 + (uint32_t)rand_r(&seed) % 15) % 16,
                      rand_r(&seed) % 4000000);
        }
        lb_demand_merge(&demand);
        uint32_t ports[LB_MAX_NODES] = {0};
        for (uint32_t node = 0; node < topology->node_count; node++)
            ports[node] = topology->nodes[node].optical_ports -
                          (topology->nodes[node].optical_ports && rand_r(&seed) % 8 == 0);
        lb_plan_resources resources = {topology, 1 + (uint32_t)rand_r(&seed) % 30, .ports = ports};
        for (size_t i = 0; i < LB_COUNT(planners); i++) {
            lb_splits splits = plan_with(planners[i], &resources, &demand);
            expect_within_limits(&resources, &splits);
            if (lb_circuits_are_switched(topology))
                expect_whole_routes(topology, &splits);
            lb_splits_clear(&splits);
        }
        lb_demand_clear(&demand);
        lb_topology_free(topology);
        free(attach);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_leaf_sends_over_a_circuit_only_while_it_is_up),
        cmocka_unit_test(no_circuit_leads_to_a_leaf_that_has_lost_the_host),
        cmocka_unit_test(blocks_keep_their_flows_until_the_ranks_have_left),
        cmocka_unit_test(a_wavelength_goes_to_the_user_before_leases_and_plans),
        cmocka_unit_test(hfast_puts_partners_on_one_block),
        cmocka_unit_test(every_planner_speeds_up_all_to_all),
        cmocka_unit_test(random_plans_keep_every_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
