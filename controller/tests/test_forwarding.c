/* The ranks' route tables: shortest paths over circuits and relays, with no loops. */
#include <math.h>

#include "common/memory.h"
#include "controller/optical/forwarding.h"
#include "controller/tests/fixtures.h"

static lb_topology *topology;
static lb_circuit_table circuits;
static lb_forwarding *forwarding;
static uint32_t ranks;
#define HOSTS 256 /* A frame makes at most 255 hops. */

static uint32_t hosts[HOSTS];
static lb_route_table tables[HOSTS];

/* One rank on each host. */
static void begin(uint32_t fanout, uint32_t leaves, const char *tree_rate, const char *optical_rate)
{
    topology = topology_of("tree: [{fanout: %u, rate: %s}, {fanout: %u, rate: 1Gbit}]\n"
                           "optical: {rate: %s, circuits: 1, ports: 2, threshold: 4KiB}",
                           fanout, tree_rate, leaves, optical_rate);
    lb_circuits_init(&circuits, topology, LB_MAX_CIRCUITS);
    forwarding = lb_forwarding_new(&circuits, lb_circuit_rule_of(circuits.topology, false));
    for (ranks = 0; ranks < topology->host_count; ranks++)
        hosts[ranks] = ranks;
}

static int finish(void **state)
{
    (void)state;
    for (size_t i = 0; i < LB_COUNT(tables); i++)
        lb_routes_clear(&tables[i]);
    lb_forwarding_free(forwarding);
    lb_circuits_clear(&circuits);
    lb_topology_free(topology);
    return 0;
}

static void join(uint32_t a, uint32_t b, lb_circuit_state state)
{
    lb_error error;
    if (lb_circuits_add(&circuits, (lb_host_pair){a, b}, LB_ORIGIN_USER, 0, &error))
        circuits.circuits[circuits.count - 1].state = state;
    lb_forwarding_invalidate(forwarding);
}

static void ask(void)
{
    for (uint32_t rank = 0; rank < ranks; rank++) {
        lb_routes_clear(&tables[rank]);
        tables[rank] = lb_forwarding_table(forwarding, &(lb_placement){rank, ranks, hosts});
        assert_int_equal(tables[rank].threshold, 4096);
    }
}

static const lb_route *entry(uint32_t from, uint32_t to)
{
    for (size_t i = 0; i < tables[from].count; i++)
        if (tables[from].routes[i].to == to)
            return &tables[from].routes[i];
    return NULL;
}

static void expect_entry(uint32_t from, lb_route expected)
{
    assert_non_null(entry(from, expected.to));
    assert_memory_equal(entry(from, expected.to), &expected, sizeof expected);
}

static void messages_are_relayed_through_two_circuits(void **state)
{
    (void)state;
    begin(2, 4, "100Mbit", "1Gbit");
    join(1, 2, LB_CIRCUIT_UP);
    join(3, 4, LB_CIRCUIT_UP);
    ask();
    expect_entry(0, (lb_route){5, 1, 0, 0, 0, 0});
    expect_entry(1, (lb_route){5, 2, 0x0a100002, 0x0a100003, 0, 0});
    expect_entry(2, (lb_route){5, 3, 0, 0, 0, 0});
    expect_entry(3, (lb_route){5, 4, 0x0a100004, 0x0a100005, 0, 0});
    assert_null(entry(4, 5));
    assert_null(entry(0, 6));
    hosts[3] = 2; /* Another job, in which h3 runs no rank. */
    ask();
    assert_null(entry(0, 5));
    expect_entry(1, (lb_route){3, 3, 0x0a100002, 0x0a100003, 0, 0});
}

static void equal_relays_share_the_common_patterns(void **state)
{
    (void)state;
    begin(10, 2, "100Mbit", "1Gbit");
    join(0, 10, LB_CIRCUIT_UP);
    join(1, 11, LB_CIRCUIT_UP);
    ask();
    uint32_t shifted = 0, gathered = 0, scattered = 0; /* how many of eight go through h1 */
    for (uint32_t i = 2; i < 10; i++) {
        shifted += entry(i, i + 10)->via;
        gathered += entry(i, 15)->via;
        scattered += entry(7, i + 10)->via;
    }
    assert_int_equal(shifted, 4);
    assert_int_equal(gathered, 4);
    assert_int_equal(scattered, 4);
}

static void parallel_circuits_share_the_destinations(void **state)
{
    (void)state;
    begin(4, 2, "100Mbit", "1Gbit");
    join(0, 4, LB_CIRCUIT_UP);
    join(0, 4, LB_CIRCUIT_UP);
    ask();
    for (uint32_t to = 4; to < 8; to += 2) {
        expect_entry(0, (lb_route){to, 4, 0x0a100001, 0x0a100005, 0, 0});
        expect_entry(0, (lb_route){to + 1, 4, 0x0a110001, 0x0a110005, 0, 0});
    }
}

static uint32_t lowest_rank(uint32_t host)
{
    uint32_t rank = 0;
    while (rank < ranks && hosts[rank] != host)
        rank++;
    return rank;
}

static bool same_leaf(uint32_t a, uint32_t b)
{
    return topology->nodes[a].parent == topology->nodes[b].parent;
}

static double length_at(uint64_t rate)
{
    return rate == LB_RATE_UNLIMITED ? 1e-4 : 1e9 / (double)rate;
}

static bool is_circuit(uint32_t from, uint32_t to, const lb_route *route)
{
    for (size_t i = 0; i < 2 * circuits.count; i++) {
        const lb_circuit *circuit = &circuits.circuits[i / 2];
        size_t near = i % 2;
        if (circuit->state == LB_CIRCUIT_UP && circuit->hosts[near] == from &&
            circuit->hosts[!near] == to &&
            (!route ||
             (route->local == LB_OPTICAL_NETWORK + (circuit->ports[near] << 16) + from + 1 &&
              route->remote == LB_OPTICAL_NETWORK + (circuit->ports[!near] << 16) + to + 1)))
            return true;
    }
    return false;
}

/* The reference: Bellman and Ford's algorithm among ranks, in floating point. */
static void find_distances(uint32_t to, double *distance)
{
    double tree = length_at(topology->links[0].parameters.rate);
    for (uint32_t rank = 0; rank < ranks; rank++)
        distance[rank] = hosts[rank] == hosts[to]            ? 0
                         : same_leaf(hosts[rank], hosts[to]) ? tree
                                                             : INFINITY;
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t i = 0; i < ranks * ranks; i++) {
            uint32_t a = i / ranks, b = i % ranks;
            double hop = same_leaf(hosts[a], hosts[b]) ? tree : INFINITY;
            if (is_circuit(hosts[a], hosts[b], NULL))
                hop = fmin(hop, length_at(topology->optical.parameters.rate));
            if (!same_leaf(hosts[a], hosts[to]) && distance[b] + hop < distance[a]) {
                distance[a] = distance[b] + hop;
                changed = true;
            }
        }
    }
}

/* Follows the tables, checks each hop, and returns the length of the path. */
static double follow(uint32_t at, uint32_t to)
{
    double tree = length_at(topology->links[0].parameters.rate);
    double length = 0;
    for (uint32_t hops = 0; !same_leaf(hosts[at], hosts[to]); hops++) {
        const lb_route *route = entry(at, to);
        if (!route) {
            assert_int_equal(hops, 0);
            return INFINITY;
        }
        assert_true(hops < ranks);
        uint32_t next = hosts[route->via];
        assert_int_equal(route->via, next == hosts[to] ? to : lowest_rank(next));
        assert_true(route->local ? is_circuit(hosts[at], next, route) : same_leaf(hosts[at], next));
        length += route->local ? length_at(topology->optical.parameters.rate) : tree;
        at = route->via;
    }
    assert_null(entry(at, to));
    return hosts[at] == hosts[to] ? length : length + tree;
}

static void begin_at_random(uint64_t *random)
{
    const char *rates[] = {"100Mbit", "200Mbit", "1Gbit", "unlimited"};
    uint64_t dice = unit_random(random);
    begin(1 + dice % 4, 2 + (dice >> 8) % 4, rates[(dice >> 16) % 4], rates[(dice >> 24) % 4]);
    uint32_t count = topology->host_count;
    for (uint64_t i = unit_random(random) % (2 * count); i > 0; i--) {
        dice = unit_random(random);
        join(dice % count, (dice >> 16) % count, dice >> 62 ? LB_CIRCUIT_UP : (dice >> 32) % 3);
    }
    ranks = 1 + unit_random(random) % 28;
    for (uint32_t rank = 0; rank < ranks; rank++)
        hosts[rank] = unit_random(random) % count;
}

static void tables_lead_along_shortest_paths_and_never_loop(void **state)
{
    uint64_t random = 2007;
    size_t entries = 0;
    for (int round = 0; round < 300; round++) {
        begin_at_random(&random);
        ask();
        for (uint32_t to = 0; to < ranks; to++) {
            double distance[HOSTS] = {0};
            find_distances(to, distance);
            for (uint32_t from = 0; from < ranks; from++) {
                double length = follow(from, to);
                assert_true(length == distance[from] || fabs(length - distance[from]) < 1e-9);
            }
            entries += tables[to].count;
        }
        finish(state);
    }
    assert_true(entries > 10000);
}

static void the_longest_path_that_a_frame_may_take_is_followed(void **state)
{
    (void)state;
    begin(2, HOSTS / 2, "1Gbit", "1Gbit");
    for (uint32_t host = 1; host + 1 < HOSTS; host += 2)
        join(host, host + 1, LB_CIRCUIT_UP);
    ask();
    assert_int_equal(follow(0, HOSTS - 1), HOSTS - 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(messages_are_relayed_through_two_circuits, finish),
        cmocka_unit_test_teardown(equal_relays_share_the_common_patterns, finish),
        cmocka_unit_test_teardown(parallel_circuits_share_the_destinations, finish),
        cmocka_unit_test(tables_lead_along_shortest_paths_and_never_loop),
        cmocka_unit_test_teardown(the_longest_path_that_a_frame_may_take_is_followed, finish),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
