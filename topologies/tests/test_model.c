/* What good files expand to. */
#include "common/tests/unit.h"

#include <stdio.h>
#include <stdlib.h>

#include "common/memory.h"
#include "topologies/model/topology.h"

#define STAR "tree: [{fanout: 4, rate: 100Mbit}]\n"

static lb_topology *parse_bytes(const char *text, size_t size)
{
    lb_error error;
    lb_topology *topology = lb_topology_parse("some/folder/lab.v2.yaml", text, size, &error);
    if (!topology)
        fail_msg("%s", error.text);
    return topology;
}

static lb_topology *parse(const char *text)
{
    return parse_bytes(text, strlen(text));
}

static void assert_model(lb_topology *topology, const json_t *expected)
{
    json_t *actual = lb_topology_json(topology);
    if (!json_equal(actual, expected))
        fail_msg("unexpected model: %s", json_dumps(actual, 0));
    json_decref(actual);
    lb_topology_free(topology);
}

static void fills_in_defaults(void **state)
{
    (void)state;
    lb_topology *plain = parse(STAR);
    assert_string_equal(plain->name, "lab.v2");
    assert_int_equal(plain->slots, 1);
    assert_int_equal(plain->mtu, 1500);
    assert_int_equal(plain->optical.node, LB_NO_NODE);
    assert_int_equal(plain->optical.threshold, 0);
    assert_string_equal(plain->source, STAR);
    lb_topology_free(plain);

    lb_topology *hybrid = parse(STAR "optical: {rate: 1G, circuits: 2, connect: }");
    assert_int_equal(hybrid->optical.ports, 1);
    assert_int_equal(hybrid->optical.setup, 0);
    assert_int_equal(hybrid->optical.threshold, 8192);
    assert_int_equal(hybrid->optical.connect_count, 0);
    lb_topology_free(hybrid);
}

#define CLEAN "'delay_seconds': 0.0, 'jitter_seconds': 0.0, 'loss': 0.0,"
#define UNSHAPED CLEAN "'rate': null, 'queue': null,"
#define FAST CLEAN "'rate': 40000000000, 'queue': 8388608,"

static void describes_the_model_in_json(void **state)
{
    (void)state;
    char text[] =
        "{'name': 'pair', 'slots': 2, 'mtu': 9000, 'seed': 7,"
        "'cpu': {'speed': 2.0, 'overhead_seconds': 0.5}, 'hosts': ["
        "{'name': 'h0', 'leaf': 's0', 'address': '10.0.0.1', 'management_address': '10.1.0.1',"
        "'speed': 2.0},"
        "{'name': 'h1', 'leaf': 's0', 'address': '10.0.0.2', 'management_address': '10.1.0.2',"
        "'speed': null}],"
        "'switches': [{'name': 's0', 'kind': 'tree', 'datapath_id': 1},"
        "{'name': 'o0', 'kind': 'optical', 'datapath_id': 2}], 'links': ["
        "{'name': 'h0-s0', 'kind': 'host', " UNSHAPED "'ends': ["
        "{'node': 'h0', 'port': 0, 'interface': 'eth0', 'address': '10.0.0.1'},"
        "{'node': 's0', 'port': 1, 'interface': 'p1'}]},"
        "{'name': 'h1-s0', 'kind': 'host', " UNSHAPED "'ends': ["
        "{'node': 'h1', 'port': 0, 'interface': 'eth0', 'address': '10.0.0.2'},"
        "{'node': 's0', 'port': 2, 'interface': 'p2'}]},"
        "{'name': 'h0-o0', 'kind': 'optical', " FAST "'ends': ["
        "{'node': 'h0', 'port': 0, 'interface': 'opt0', 'address': '10.16.0.1'},"
        "{'node': 'o0', 'port': 1, 'interface': 'p1'}]},"
        "{'name': 'h1-o0', 'kind': 'optical', " FAST "'ends': ["
        "{'node': 'h1', 'port': 0, 'interface': 'opt0', 'address': '10.16.0.2'},"
        "{'node': 'o0', 'port': 2, 'interface': 'p2'}]}],"
        "'optical': {" FAST "'attach': 'hosts', 'wavelengths': null, 'blocks': null,"
        "'circuits': 1, 'ports': 1, 'setup_seconds': 0.25,"
        "'threshold': 0, 'connect': [['h1', 'h0']]}, 'awg': null,"
        "'ports': {'electrical': 2, 'optical': 2, 'to_hosts': 2, 'between_switches': 0,"
        "'to_optical': 0, 'between_hosts': 0}}";
    for (char *quote = strchr(text, '\''); quote; quote = strchr(quote, '\''))
        *quote = '"';
    json_t *expected = json_loads(text, 0, NULL);
    assert_model(
        parse("optical: {connect: [[h1, h0]], rate: 40G, circuits: 1, setup: 250ms, threshold: 0}\n"
              "tree: [{fanout: 2, rate: unlimited}]\n"
              "name: pair\nslots: 2\nmtu: 9000\ndilation: 1\nseed: 7\n"
              "cpu: {speed: 2, overhead: 500ms, hosts: {h1: unlimited}}\n"),
        expected);
    json_decref(expected);
}

static void gives_each_host_its_speed(void **state)
{
    (void)state;
    lb_topology *topology = parse("CPU: {hosts: {H1: 0.5, h2: Unlimited}, speed: 2, overhead: 0}\n"
                                  "tree: [{fanout: 3, rate: 1G}]\nseed: 4294967295");
    assert_true(topology->nodes[0].speed == 2 && topology->nodes[1].speed == 0.5);
    assert_true(topology->nodes[2].speed == LB_SPEED_UNLIMITED);
    assert_int_equal(topology->cpu.overhead, 0);
    assert_int_equal(topology->seed, UINT32_MAX);
    lb_topology_free(topology);

    topology = parse("tree: [{fanout: 1, rate: 1G}]\ncpu:\ndilation: auto");
    assert_true(topology->nodes[0].speed == 1 && topology->dilation == 1);
    assert_int_equal(topology->cpu.overhead, LB_MICROSECOND);
    assert_int_equal(topology->seed, 1);
    lb_topology_free(topology);
}

static void numbers_a_deep_tree_from_the_leaves(void **state)
{
    (void)state;
    lb_topology *topology =
        parse("tree: [{fanout: 3, rate: 1M}, {fanout: 1, rate: 2M}, {fanout: 2, rate: 3M}]");
    char links[400] = "";
    for (size_t i = 0; i < topology->link_count; i++) {
        const lb_link *link = &topology->links[i];
        snprintf(links + strlen(links), sizeof links - strlen(links), "%s %s %s %d;", link->name,
                 link->lower.interface, link->upper.interface,
                 (int)(link->parameters.rate / 1000000));
        assert_int_equal(link->kind, i < 6 ? LB_LINK_HOST : LB_LINK_UPLINK);
        assert_int_equal(topology->nodes[link->lower.node].parent, link->upper.node);
    }
    assert_string_equal(links, "h0-s0 eth0 p1 1;h1-s0 eth0 p2 1;h2-s0 eth0 p3 1;"
                               "h3-s1 eth0 p1 1;h4-s1 eth0 p2 1;h5-s1 eth0 p3 1;"
                               "s0-s2 p4 p1 2;s1-s3 p4 p1 2;s2-s4 p2 p1 3;s3-s4 p2 p2 3;");
    assert_int_equal(topology->nodes[9].first_host, 3);
    assert_int_equal(topology->nodes[9].host_count, 3);
    assert_int_equal(topology->nodes[10].host_count, 6);
    assert_int_equal(topology->nodes[10].parent, LB_NO_NODE);
    lb_topology_free(topology);
}

static void admits_the_largest_machine(void **state)
{
    (void)state;
    lb_topology *topology =
        parse("tree: [&two {fanout: 2, rate: 1G}, *two, *two, *two, *two, *two, *two, *two]\n"
              "optical: {rate: 1T, circuits: 1024, ports: 8, connect: [[h0, h1], [h0, h255]]}");
    assert_int_equal(topology->host_count, 256);
    assert_int_equal(topology->node_count, 256 + 255 + 1);
    assert_int_equal(topology->link_count, 256 + 254 + 256 * 8);
    const lb_link *last = lb_topology_optical_link(topology, 255, 7);
    assert_string_equal(last->name, "h255-o0.7");
    assert_string_equal(last->lower.interface, "opt7");
    assert_int_equal(last->lower.address, 0x0a170100); /* 10.23.1.0 */
    assert_int_equal(last->upper.port, 2048);
    assert_string_equal(lb_topology_optical_link(topology, 3, 0)->name, "h3-o0");
    lb_topology_free(topology);
}

static void reads_a_file_however_it_was_saved(void **state)
{
    (void)state;
    static const char clean[] = "tree:\n  - fanout: 4\n    rate: 100Mbit\n"
                                "optical: {rate: 1G, circuits: 1, connect: [[h0, h3]]}\n";
    lb_topology *reference = parse(clean);
    json_t *expected = lb_topology_json(reference);
    lb_topology_free(reference);
    assert_model(
        parse("\xef\xbb\xbf---\r\nTree :  \r\n- FANOUT: '4'\r\n  Rate:\t100 Mbps # \u5149\r\n\r\n"
              "OPTICAL: {\" rate \": 1G, circuits: 1, connect: [[H0 , ' h3 '],]}\r\n---\r\n"),
        expected);
    for (size_t big_endian = 0; big_endian < 2; big_endian++) {
        char wide[2 * sizeof clean] = {0};
        wide[big_endian] = '\xff';
        wide[1 - big_endian] = '\xfe';
        for (size_t i = 0; clean[i]; i++)
            wide[2 + 2 * i + big_endian] = clean[i];
        assert_model(parse_bytes(wide, sizeof wide), expected);
    }
    json_decref(expected);
}

static void gives_each_link_its_parameters_and_finds_it_by_any_name(void **state)
{
    (void)state;
    lb_topology *topology = parse("tree: [{fanout: 2, rate: 1G}, {fanout: 2, rate: 1G, delay: 2ms, "
                                  "jitter: 5us, loss: 0.25 %, queue: 64KiB}]\n"
                                  "optical: {rate: 32G, circuits: 1, ports: 2, delay: 3us}");
    const char *names[][2] = {
        {"h1", "1 Gbit/s"},
        {"S2-S1", "1 Gbit/s, delay 2 ms, jitter 5 us, loss 0.25%, queue 64 KiB"},
        {"o0-h3.1", "32 Gbit/s, delay 3 us"}};
    size_t link = 0;
    lb_error error;
    for (size_t i = 0; i < LB_COUNT(names); i++) {
        assert_true(lb_topology_link(topology, names[i][0], &link, &error));
        assert_string_equal(lb_link_parameters_describe(&topology->links[link].parameters).text,
                            names[i][1]);
    }
    assert_string_equal(topology->links[link].name, "h3-o0.1");
    assert_false(lb_topology_link(topology, "h0-s1", &link, &error));
    assert_int_equal(topology->optical.threshold, 12000);
    lb_topology_free(topology);
}

static void numbers_links_network_by_network_and_knows_their_properties(void **state)
{
    (void)state;
    lb_topology *topology = parse("awg: {loss: 1%, delay: 1us}\n"
                                  "links: [{between: [h0, h1], rate: 1G}]\n"
                                  "optical: {rate: 1G, circuits: 1}\n"
                                  "tree: [{fanout: 2, rate: 1G}, {fanout: 1, rate: 1G}]");
    char links[400] = "";
    for (size_t i = 0; i < topology->link_count; i++) {
        const lb_link *link = &topology->links[i];
        lb_link_parameters timed = lb_link_timed_parameters(link->kind, link->parameters);
        snprintf(links + strlen(links), sizeof links - strlen(links), "%s %s%s%s: %s\n", link->name,
                 lb_link_kind_name(link->kind),
                 lb_link_kind_properties(link->kind)->is_packet ? " packet" : "",
                 lb_link_kind_may_change(link->kind, "rate") ? "" : " fixed",
                 lb_link_parameters_describe(&timed).text);
    }
    assert_string_equal(links, "h0-s0 host packet: 1 Gbit/s\n"
                               "h1-s0 host packet: 1 Gbit/s\n"
                               "s0-s1 uplink packet: 1 Gbit/s\n"
                               "h0-o0 optical: 1 Gbit/s\n"
                               "h1-o0 optical: 1 Gbit/s\n"
                               "h0-h1 direct packet: 1 Gbit/s\n"
                               "h0-a0 awg fixed: unlimited, loss 1%\n"
                               "h1-a0 awg fixed: unlimited, loss 1%\n");
    lb_topology_free(topology);
}

static void loads_every_shipped_topology(void **state)
{
    (void)state;
    json_t *names = lb_topology_shipped(SHIPPED_FOLDER);
    assert_true(json_array_size(names) >= 4);
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        lb_error error = {0};
        lb_topology *topology = lb_topology_find(name, SHIPPED_FOLDER, LB_MAX_HOSTS, &error);
        assert_string_equal(error.text, "");
        assert_string_equal(topology->name, name);
        lb_topology_free(topology);
    }
    json_decref(names);
}

static void the_ring_defaults_to_awg_4_and_leaves_other_links_in_place(void **state)
{
    (void)state;
    lb_error error;
    lb_topology *shipped = lb_topology_find("awg-4", SHIPPED_FOLDER, LB_MAX_HOSTS, &error);
    const char *text = "tree: [{fanout: 2, rate: 1G}]\noptical: {rate: 1G, circuits: 1}\nawg:";
    lb_topology *both = lb_topology_parse("f", text, strlen(text), &error);
    json_t *models[] = {lb_topology_json(shipped), lb_topology_json(both)};
    assert_true(json_equal(json_object_get(models[0], "awg"), json_object_get(models[1], "awg")));
    assert_int_equal(lb_awg_lap(&both->awg.model, 4, 1024), 4 * (3867 + 500 + 50));
    assert_string_equal(lb_topology_optical_link(both, 1, 0)->name, "h1-o0");
    assert_string_equal(lb_topology_awg_link(both, 1)->name, "h1-a0");
    json_decref(models[0]);
    json_decref(models[1]);
    lb_topology_free(shipped);
    lb_topology_free(both);
}

static void hybrid_16_joins_every_pair_of_leaves(void **state)
{
    (void)state;
    lb_error error;
    lb_topology *topology = lb_topology_find("hybrid-16", SHIPPED_FOLDER, LB_MAX_HOSTS, &error);
    assert_int_equal(topology->host_count, 16);
    assert_int_equal(topology->optical.setup, 5 * LB_MILLISECOND);
    int circuits[4][4] = {{0}};
    for (size_t i = 0; i < topology->optical.connect_count; i++)
        circuits[topology->optical.connect[i].a / 4][topology->optical.connect[i].b / 4]++;
    for (int a = 0; a < 4; a++)
        for (int b = 0; b < 4; b++)
            assert_int_equal(circuits[a][b], a < b);
    lb_topology_free(topology);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fills_in_defaults),
        cmocka_unit_test(describes_the_model_in_json),
        cmocka_unit_test(gives_each_host_its_speed),
        cmocka_unit_test(numbers_a_deep_tree_from_the_leaves),
        cmocka_unit_test(admits_the_largest_machine),
        cmocka_unit_test(reads_a_file_however_it_was_saved),
        cmocka_unit_test(gives_each_link_its_parameters_and_finds_it_by_any_name),
        cmocka_unit_test(numbers_links_network_by_network_and_knows_their_properties),
        cmocka_unit_test(loads_every_shipped_topology),
        cmocka_unit_test(the_ring_defaults_to_awg_4_and_leaves_other_links_in_place),
        cmocka_unit_test(hybrid_16_joins_every_pair_of_leaves),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
