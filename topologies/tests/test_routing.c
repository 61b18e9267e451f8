/* Routes over a file's `links` are shortest, and spread the load evenly. */
#include "common/tests/unit.h"
#include "topologies/model/topology.h"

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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(paths_on_a_torus_and_a_tree_are_shortest),
        cmocka_unit_test(all_pairs_load_each_level_of_a_fat_tree_evenly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
