/* Follows packets through the flow tables that the controller computes. */
#include "controller/tests/fixtures.h"

/* The port of the best match, or 0. */
static uint32_t output_of(const lb_topology *topology, uint32_t node, uint32_t address)
{
    lb_flow_set program = {0};
    lb_flows_add_tree(&program, topology, node);
    lb_flow best = {0};
    for (size_t i = 0; i < program.count; i++) {
        lb_flow flow = program.flows[i];
        if ((address & flow.mask) == flow.destination && flow.priority > best.priority)
            best = flow;
    }
    lb_flows_clear(&program);
    return best.output;
}

static uint32_t neighbour(const lb_topology *topology, uint32_t node, uint32_t port)
{
    for (size_t i = 0; i < topology->link_count; i++) {
        const lb_link *link = &topology->links[i];
        if (link->upper.node == node && link->upper.port == port)
            return link->lower.node;
        if (link->lower.node == node && link->lower.port == port)
            return link->upper.node;
    }
    return LB_NO_NODE;
}

static void expect_trip(const lb_topology *topology, uint32_t from, uint32_t address, uint32_t end,
                        int switches)
{
    uint32_t node = topology->nodes[from].parent;
    for (int i = 0; i < switches; i++) {
        assert_in_range(node, topology->host_count, topology->node_count - 1);
        node = neighbour(topology, node, output_of(topology, node, address));
    }
    assert_int_equal(node, end);
}

static void packets_take_the_shortest_path_through_a_deep_tree(void **state)
{
    (void)state;
    lb_topology *topology = topology_of("tree: [{fanout: 2, rate: 1Gbit}, {fanout: 3, rate: 1Gbit},"
                                        " {fanout: 2, rate: 1Gbit}]");
    for (uint32_t from = 0; from < 12; from++) {
        for (uint32_t to = 0; to < 12; to++) {
            int switches = from / 2 == to / 2 ? 1 : from / 6 == to / 6 ? 3 : 5;
            expect_trip(topology, from, LB_TREE_NETWORK + to + 1, to, switches);
        }
        expect_trip(topology, from, LB_TREE_NETWORK + 13, LB_NO_NODE, 3);
        expect_trip(topology, from, LB_OPTICAL_NETWORK + 1, LB_NO_NODE, 1);
    }
    lb_topology_free(topology);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(packets_take_the_shortest_path_through_a_deep_tree),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
