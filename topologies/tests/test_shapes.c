/* Shapes, parallel links, unequal directions, leaves and ports. */
#include <string.h>

#include "common/memory.h"
#include "common/tests/unit.h"
#include "common/text.h"
#include "topologies/model/ports.h"

static lb_topology *parse(const char *text)
{
    lb_error error = {0};
    lb_topology *topology = lb_topology_parse("f", text, strlen(text), &error);
    if (!topology)
        fail_msg("%s", error.text);
    return topology;
}

static const lb_link *link_named(const lb_topology *topology, const char *name)
{
    size_t link = 0;
    assert_true(lb_topology_link(topology, name, &link, &(lb_error){0}));
    return &topology->links[link];
}

static void shapes_have_their_sizes_degrees_and_diameters(void **state)
{
    (void)state;
    static const struct {
        const char *sizes;
        uint32_t hosts, switches, links, leaves, leaf_degree, diameter;
    } shapes[] = {
        {"leaf-spine, leaves: 4, spines: 3, hosts: 2", 8, 7, 20, 4, 5, 4},
        {"Fat-Tree, ports: 6", 54, 45, 162, 18, 6, 6},
        {"fat-tree, ports: 4, hosts: 3", 24, 20, 56, 8, 5, 6},
        {"torus, sides: [4, 3, 5]", 60, 0, 180, 60, 6, 5},
        {"torus, sides: [2, 2, 2]", 8, 0, 12, 8, 3, 3},
        {"torus, sides: [3, 4], hosts: 2", 24, 12, 48, 12, 6, 5},
        {"dragonfly, groups: 5, routers: 4, hosts: 2", 40, 20, 80, 20, 6, 5},
        {"dragonfly, groups: 9, routers: 4, hosts: 1", 36, 36, 126, 36, 6, 5},
    };
    for (size_t i = 0; i < LB_COUNT(shapes); i++) {
        lb_topology *topology =
            parse(lb_sprintf("shape: {kind: %s, rate: 1G}", shapes[i].sizes).text);
        assert_int_equal(topology->host_count, shapes[i].hosts);
        assert_int_equal(topology->node_count, shapes[i].hosts + shapes[i].switches);
        assert_int_equal(topology->link_count, shapes[i].links);
        assert_int_equal(lb_topology_leaf_count(topology), shapes[i].leaves);
        for (uint32_t leaf = 0; leaf < shapes[i].leaves; leaf++) {
            uint32_t degree = 0;
            for (uint32_t end = 0; end < 2 * topology->link_count; end++)
                degree += lb_directed_link_source(topology, end)->node ==
                          lb_topology_leaf_node(topology, leaf);
            assert_int_equal(degree, shapes[i].leaf_degree);
        }
        size_t diameter = 0;
        for (uint32_t pair = 0; pair < shapes[i].hosts * shapes[i].hosts; pair++) {
            size_t count =
                lb_topology_route(topology, pair / shapes[i].hosts, pair % shapes[i].hosts).count;
            diameter = count > diameter ? count : diameter;
        }
        assert_int_equal(diameter, shapes[i].diameter);
        lb_topology_free(topology);
    }
}

static void uplinks_have_their_own_rate_and_the_other_settings_of_all(void **state)
{
    (void)state;
    lb_topology *topology = parse("shape: {kind: leaf-spine, leaves: 2, spines: 2, hosts: 2, "
                                  "rate: 1G, uplink: 4G, delay: 1us}");
    assert_int_equal(link_named(topology, "h3-leaf1")->back.rate, 1000000000);
    assert_int_equal(link_named(topology, "leaf1-spine0")->back.rate, 4000000000);
    assert_int_equal(link_named(topology, "leaf1-spine0")->parameters.delay, 1000);
    lb_topology_free(topology);
}

static void back_is_from_the_second_named_to_the_first(void **state)
{
    (void)state;
    lb_topology *topology = parse("hosts: 2\nswitches: [a, b]\nlinks:\n"
                                  "- {between: [a, h0], rate: 1k, delay: 1ms, back: {rate: 2k}}\n"
                                  "- {between: [h1, b], rate: 3k, back: {rate: 4k}}\n"
                                  "- {between: [a, b], rate: 5k, count: 2}\n"
                                  "- {between: [b, a], rate: 6k, back: {rate: 7k}}");
    assert_int_equal(lb_topology_host_parameters(topology, 0)->rate, 2000);
    assert_int_equal(lb_topology_host_parameters(topology, 0)->delay, LB_MILLISECOND);
    assert_int_equal(link_named(topology, "h0")->back.rate, 1000);
    assert_int_equal(lb_topology_host_parameters(topology, 1)->rate, 3000);
    assert_int_equal(link_named(topology, "a-b.1")->upper.port, 3);
    assert_string_equal(link_named(topology, "b-a.2")->name, "a-b.2");
    assert_int_equal(link_named(topology, "a-b.2")->parameters.rate, 7000);
    assert_int_equal(link_named(topology, "a-b.2")->back.rate, 6000);
    lb_topology_free(topology);
}

static void destinations_are_spread_over_parallel_links(void **state)
{
    (void)state;
    lb_topology *topology =
        parse("hosts: 4\nswitches: [a, b]\nlinks:\n- {between: [a, b], rate: 1G, count: 2}\n"
              "- {between: [h0, a], rate: 1G}\n- {between: [h1, b], rate: 1G}\n"
              "- {between: [h2, a], rate: 1G}\n- {between: [h3, b], rate: 1G}");
    assert_int_not_equal(lb_topology_route(topology, 0, 1).directed_links[1],
                         lb_topology_route(topology, 2, 3).directed_links[1]);
    assert_int_equal(lb_topology_leaf(topology, 2), 0);
    assert_int_equal(topology->leaves[1].hosts[1], 3);
    lb_topology_free(topology);
}

static void ports_are_counted_on_switches_and_direct_links(void **state)
{
    (void)state;
    lb_topology *topology = parse("tree: [{fanout: 4, rate: 1G}, {fanout: 2, rate: 1G}]\n"
                                  "optical: {rate: 1G, circuits: 1, ports: 3}\n"
                                  "links: [{between: [h0, h1], rate: 1G}]");
    lb_port_counts ports = lb_topology_count_ports(topology);
    assert_int_equal(ports.to_hosts, 8);
    assert_int_equal(ports.between_switches, 4);
    assert_int_equal(ports.between_hosts, 2);
    assert_int_equal(ports.electrical, 14);
    assert_int_equal(ports.optical, 24);
    lb_topology_free(topology);
}

static void ports_are_counted_wherever_circuits_attach(void **state)
{
    (void)state;
    static const struct {
        const char *keys;
        uint32_t to_optical, optical;
    } networks[] = {{"attach: hosts, ports: 2", 0, 16},
                    {"attach: leaves, ports: 3", 6, 6},
                    {"attach: hfast, blocks: {count: 2, ports: 6}", 12, 8 + 12}};
    for (size_t i = 0; i < LB_COUNT(networks); i++) {
        lb_topology *topology =
            parse(lb_sprintf("shape: {kind: leaf-spine, leaves: 2, spines: 1, hosts: 4, rate: 1G}\n"
                             "optical: {rate: 1G, %s}",
                             networks[i].keys)
                      .text);
        lb_port_counts ports = lb_topology_count_ports(topology);
        assert_int_equal(ports.to_optical, networks[i].to_optical);
        assert_int_equal(ports.electrical, 8 + 4 + networks[i].to_optical);
        assert_int_equal(ports.optical, networks[i].optical);
        lb_topology_free(topology);
    }
}

static void bad_shapes_and_links_are_refused_with_the_cause(void **state)
{
    (void)state;
#define SHAPE(keys) "shape: {rate: 1G, kind: " keys "}"
#define LINK(keys) "hosts: 2\nlinks: [{between: [h0, h1], rate: 1G, " keys "}]"
    static const char *const files[][2] = {
        {SHAPE("mesh"), "f:1:25: kind: there is no shape 'mesh'"},
        {SHAPE("fat-tree"), "'ports' is missing in this fat-tree"},
        {SHAPE("fat-tree, ports: 5"), "write an even number"},
        {SHAPE("fat-tree, ports: 4, spines: 2"), "a fat-tree has no 'spines'"},
        {SHAPE("fat-tree, ports: 26"), "has 4394 hosts, and the limit is 4096"},
        {SHAPE("fat-tree, ports: 82, hosts: 1"), "has 8405 switches, and the limit is 8192"},
        {SHAPE("leaf-spine, leaves: 256, spines: 256, hosts: 1"), "has 65792 links"},
        {SHAPE("torus, sides: [256, 256, 256, 256, 256, 256, 256, 256]"), "billions of hosts"},
        {SHAPE("torus, sides: []"), "list from 1 to 8"},
        {SHAPE("torus, sides: [4, 1]"), "f:1:43: sides:"},
        {SHAPE("torus, sides: [4], uplink: 2G"), "add hosts: 1"},
        {SHAPE("torus, sides: [4]") "\nhosts: 4", "keep either that or 'hosts'"},
        {SHAPE("torus, sides: [4]") "\nlinks: []", "keep either that or 'links'"},
        {LINK("count: 0"), "count:"},
        {LINK("back: 1G"), "write for example back: {rate: 10Mbit}"},
        {LINK("delay: 1ms, jitter: 1ms, back: {delay: 0}"), "more than the delay"},
    };
    for (size_t i = 0; i < LB_COUNT(files); i++) {
        lb_error error = {0};
        assert_null(lb_topology_parse("f", files[i][0], strlen(files[i][0]), &error));
        if (!error.bad_input || !strstr(error.text, files[i][1]))
            fail_msg("%s: %s", files[i][0], error.text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shapes_have_their_sizes_degrees_and_diameters),
        cmocka_unit_test(uplinks_have_their_own_rate_and_the_other_settings_of_all),
        cmocka_unit_test(back_is_from_the_second_named_to_the_first),
        cmocka_unit_test(destinations_are_spread_over_parallel_links),
        cmocka_unit_test(ports_are_counted_on_switches_and_direct_links),
        cmocka_unit_test(ports_are_counted_wherever_circuits_attach),
        cmocka_unit_test(bad_shapes_and_links_are_refused_with_the_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
