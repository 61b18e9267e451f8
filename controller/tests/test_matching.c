/* The choice of heavy pairs of hosts. */
#include "common/tests/unit.h"
#include "controller/planner/matching.h"

#define HOSTS 16
#define MAX_EDGES 40

static void a_ring_is_matched_without_gaps_in_any_order(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 200; seed++) {
        uint64_t random = seed;
        lb_matching_edge edges[HOSTS];
        uint32_t ports[HOSTS];
        for (uint32_t i = 0; i < HOSTS; i++) {
            size_t place = unit_random(&random) % (i + 1);
            edges[i] = (lb_matching_edge){{i, (i + 5) % HOSTS}, 1, false};
            lb_matching_edge moved = edges[place];
            edges[place] = edges[i];
            edges[i] = moved;
            ports[i] = 1;
        }
        assert_int_equal(lb_match(edges, HOSTS, ports, HOSTS, HOSTS), HOSTS / 2);
    }
}

static void a_heavy_pair_is_not_given_up_for_two_light_ones(void **state)
{
    (void)state;
    for (int weight = 1; weight <= 3; weight += 2) {
        lb_matching_edge edges[] = {
            {{1, 2}, 4, false}, {{0, 1}, weight, false}, {{2, 3}, weight, false}};
        uint32_t ports[] = {1, 1, 1, 1};
        assert_int_equal(lb_match(edges, 3, ports, 4, 4), weight == 1 ? 1 : 2);
        assert_int_equal(edges[0].is_matched, weight == 1);
    }
}

static void light_pairs_do_not_keep_a_gap_open(void **state)
{
    (void)state;
    lb_matching_edge edges[] = {
        {{1, 2}, 100, false}, {{0, 1}, 100, false}, {{2, 3}, 100, false}, {{0, 3}, 1, false}};
    assert_int_equal(lb_match(edges, 4, (uint32_t[]){1, 1, 1, 1}, 4, 4), 2);
    assert_true(edges[1].is_matched && edges[2].is_matched);
}

static void no_host_gets_more_pairs_than_ports(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 2000; seed++) {
        uint64_t random = seed;
        lb_matching_edge edges[MAX_EDGES];
        uint32_t ports[HOSTS];
        uint32_t left[HOSTS];
        for (size_t i = 0; i < HOSTS; i++)
            left[i] = ports[i] = unit_random(&random) % 3;
        for (size_t i = 0; i < MAX_EDGES; i++) {
            uint32_t a = unit_random(&random) % HOSTS;
            uint32_t b = (a + 1 + unit_random(&random) % (HOSTS - 1)) % HOSTS;
            edges[i] = (lb_matching_edge){{a, b}, (double)(unit_random(&random) % 4), false};
        }
        size_t matched = lb_match(edges, MAX_EDGES, left, HOSTS, seed % 12);
        assert_in_range(matched, 0, seed % 12);
        for (const lb_matching_edge *each = edges; each < edges + MAX_EDGES; each++) {
            assert_true(!each->is_matched ||
                        (ports[each->hosts.a]-- > 0 && ports[each->hosts.b]-- > 0));
            matched -= each->is_matched;
        }
        assert_int_equal(matched, 0);
        assert_memory_equal(ports, left, sizeof left);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_ring_is_matched_without_gaps_in_any_order),
        cmocka_unit_test(a_heavy_pair_is_not_given_up_for_two_light_ones),
        cmocka_unit_test(light_pairs_do_not_keep_a_gap_open),
        cmocka_unit_test(no_host_gets_more_pairs_than_ports),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
