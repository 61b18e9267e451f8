/* Routes over a file's `links` are shortest, and spread the load evenly. */
#include <stdlib.h>

#include "common/tests/unit.h"
#include "topologies/model/routing.h"

static lb_topology *shipped(const char *name)
{
    lb_topology *topology = lb_topology_find(name, SHIPPED_FOLDER, LB_MAX_HOSTS, &(lb_error){0});
    assert_non_null(topology);
    return topology;
}

/* Checks that the route's directed links join up, counts the pair on each, and gives its length. */
static size_t hops_of(const lb_topology *topology, uint32_t from, uint32_t to, size_t *pairs)
{
    lb_packet_route route = lb_topology_route(topology, from, to);
    for (size_t i = 0; i < route.count; i++) {
        assert_int_equal(lb_directed_link_source(topology, route.directed_links[i])->node, from);
        from = lb_directed_link_source(topology, route.directed_links[i] ^ 1)->node;
        pairs[route.directed_links[i]]++;
    }
    assert_int_equal(from, to);
    return route.count;
}

static size_t round_four(uint32_t a, uint32_t b)
{
    return (a - b) % 4 == 2 ? 2 : (a - b) % 2;
}

static void paths_on_a_torus_and_a_tree_are_shortest(void **state)
{
    (void)state;
    lb_topology *torus = shipped("torus-16");
    lb_topology *tree = shipped("tree-16");
    size_t pairs[64] = {0};
    for (uint32_t from = 0; from < 16; from++) {
        for (uint32_t to = 0; to < 16; to++) {
            assert_int_equal(hops_of(torus, from, to, pairs),
                             round_four(from, to) + round_four(from / 4, to / 4));
            assert_int_equal(hops_of(tree, from, to, pairs), from == to           ? 0
                                                             : from / 4 == to / 4 ? 2
                                                                                  : 4);
        }
    }
    lb_topology_free(torus);
    lb_topology_free(tree);
}

static void all_pairs_load_each_level_of_a_fat_tree_evenly(void **state)
{
    (void)state;
    static const size_t by_level[] = {15, 14, 12};
    lb_topology *topology = shipped("fat-tree-16");
    size_t pairs[96] = {0};
    for (uint32_t pair = 0; pair < 256; pair++)
        hops_of(topology, pair / 16, pair % 16, pairs);
    for (size_t directed_link = 0; directed_link < 96; directed_link++)
        assert_in_range(pairs[directed_link], by_level[directed_link / 32] - 2,
                        by_level[directed_link / 32] + 2);
    lb_topology_free(topology);
}

typedef lb_packet_route all_routes[256];

static void note_routes(const lb_topology *topology, all_routes routes)
{
    memset(routes, 0, sizeof(all_routes));
    for (uint32_t pair = 0; pair < 256; pair++) {
        lb_packet_route route = lb_topology_route(topology, pair / 16, pair % 16);
        routes[pair].count = route.count;
        memcpy(routes[pair].directed_links, route.directed_links, route.count * sizeof(uint32_t));
    }
}

static bool crosses(const lb_packet_route *route, const bool *down)
{
    for (size_t i = 0; i < route->count; i++)
        if (down[route->directed_links[i] / 2])
            return true;
    return false;
}

/* Labels each node with the lowest one that working links join it to. */
static void find_parts(const lb_topology *topology, const bool *down, uint32_t *parts)
{
    for (uint32_t node = 0; node < topology->node_count; node++)
        parts[node] = node;
    for (size_t step = 0; step < topology->node_count * topology->link_count; step++) {
        const lb_link *link = &topology->links[step % topology->link_count];
        uint32_t *a = &parts[link->lower.node];
        uint32_t *b = &parts[link->upper.node];
        if (!down[step % topology->link_count])
            *a = *b = *a < *b ? *a : *b;
    }
}

static void fail_links_one_after_another(const char *name, unsigned seed)
{
    static all_routes intact;
    static all_routes before;
    static all_routes after;
    lb_topology *topology = shipped(name);
    bool down[48] = {false};
    uint32_t parts[36] = {0};
    note_routes(topology, intact);
    for (int failure = 0; failure < 12; failure++) {
        note_routes(topology, before);
        down[(size_t)rand_r(&seed) % topology->link_count] = true;
        lb_routing_avoid(topology, down);
        note_routes(topology, after);
        find_parts(topology, down, parts);
        for (uint32_t pair = 0; pair < 256; pair++) {
            hops_of(topology, pair / 16, pair % 16, (size_t[96]){0});
            assert_int_equal(crosses(&after[pair], down), parts[pair / 16] != parts[pair % 16]);
            if (!crosses(&before[pair], down))
                assert_memory_equal(&before[pair], &after[pair], sizeof *after);
        }
    }
    lb_routing_avoid(topology, (bool[48]){false});
    note_routes(topology, after);
    assert_memory_equal(intact, after, sizeof after);
    lb_topology_free(topology);
}

static void a_failure_moves_only_the_routes_that_it_cuts(void **state)
{
    (void)state;
    for (unsigned seed = 0; seed < 10; seed++) {
        fail_links_one_after_another("torus-16", seed);
        fail_links_one_after_another("fat-tree-16", seed);
    }
}

static void ecmp_has_all_shortest_paths_that_work(void **state)
{
    (void)state;
    lb_topology *topology = shipped("fat-tree-16");
    bool links[48] = {false};
    assert_true(lb_routing_count_paths(topology, (lb_host_pair){0, 15}, links) == 1);
    topology->is_ecmp = true;
    assert_true(lb_routing_count_paths(topology, (lb_host_pair){0, 2}, links) == 2);
    assert_true(lb_routing_count_paths(topology, (lb_host_pair){0, 15}, links) == 4);
    memset(links, 0, sizeof links);
    links[lb_topology_route(topology, 0, 15).directed_links[2] / 2] = true;
    lb_routing_avoid(topology, links);
    assert_true(lb_routing_count_paths(topology, (lb_host_pair){0, 15}, links) == 3);
    lb_topology_free(topology);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_failure_moves_only_the_routes_that_it_cuts),
        cmocka_unit_test(ecmp_has_all_shortest_paths_that_work),
        cmocka_unit_test(paths_on_a_torus_and_a_tree_are_shortest),
        cmocka_unit_test(all_pairs_load_each_level_of_a_fat_tree_evenly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
