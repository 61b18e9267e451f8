/* The planners, on made-up traffic and a made-up clock. */
#include <stdlib.h>
#include <sys/param.h>

#include "common/memory.h"
#include "common/text.h"
#include "controller/optical/live_planning.h"
#include "controller/planner/job_layout.h"
#include "controller/planner/methods/balanced.h"
#include "controller/planner/metrics.h"
#include "controller/planner/place_ranks.h"
#include "controller/tests/fixtures.h"

#define HYBRID_64                                                                                  \
    "tree: [{fanout: 16, rate: 1G}, {fanout: 4, rate: 4G}]\n"                                      \
    "optical: {rate: 32G, circuits: 32, ports: %d}"
#define MAX_STEPS 5000
#define FACE 125000 /* bytes, and 1 ms on a host's link */

static double estimate(const lb_topology *topology, const lb_traffic *traffic, const lb_plan *plan)
{
    lb_plan_metrics metrics = lb_plan_measure(topology, traffic, plan);
    double seconds = metrics.phased_seconds;
    lb_record_clear(&lb_plan_metrics_type, &metrics);
    return seconds;
}

static void assert_fits(const lb_topology *topology, const lb_splits *splits, uint32_t budget)
{
    assert_in_range(splits->circuit_count, 0, budget);
    uint32_t ports[LB_MAX_HOSTS] = {0};
    for (size_t i = 0; i < splits->circuit_count; i++)
        assert_true(++ports[splits->circuits[i].a] <= topology->optical.ports &&
                    ++ports[splits->circuits[i].b] <= topology->optical.ports);
}

static double phased_seconds(const lb_topology *topology, const lb_traffic *traffic,
                             lb_plan_method method, uint32_t budget)
{
    lb_plan plan;
    lb_error error;
    assert_true(
        lb_plan_make(topology, traffic, (lb_plan_request){method, budget, false}, &plan, &error));
    assert_fits(topology, &plan.splits, budget);
    double seconds = estimate(topology, traffic, &plan);
    lb_plan_clear(&plan);
    return seconds;
}

static void phases_let_a_halo_exchange_gain_more_than_its_totals(void **state)
{
    (void)state;
    lb_topology *topology = topology_of(HYBRID_64, 1);
    lb_traffic_row rows[64 * 6];
    lb_traffic traffic = {rows, LB_COUNT(rows), 64};
    for (uint32_t i = 0; i < traffic.count; i++) {
        uint32_t rank = i / 6;
        uint32_t shift = i % 6 / 2 * 2;
        uint32_t moved = ((rank >> shift) + (i % 2 ? 1 : 3)) % 4;
        rows[i] =
            (lb_traffic_row){rank, (rank & ~(3U << shift)) | moved << shift, shift / 2, FACE, 1};
    }
    assert_float_equal(phased_seconds(topology, &traffic, LB_PLAN_NONE, 32), 12e-3, 1e-9);
    assert_float_equal(phased_seconds(topology, &traffic, LB_PLAN_SWITCH, 4), 4e-3 + 16e-3, 2e-3);
    assert_true(phased_seconds(topology, &traffic, LB_PLAN_BALANCED, 32) < 12e-3 / 2);
    assert_true(phased_seconds(topology, &traffic, LB_PLAN_BALANCED, 4) < 10.5e-3);
    lb_topology_free(topology);
}

typedef struct {
    lb_topology *topology;
    lb_traffic_row rows[60];
    lb_traffic traffic;
    uint32_t budget;
} random_case;

static int below(uint64_t *random, int bound)
{
    return (int)(unit_random(random) % (uint64_t)bound);
}

/* Leaves of unequal sizes whose hosts are not consecutive, in a ring with parallel links. Links
 * differ from each other and between their directions, and some hosts hang on others. */
static lb_topology *irregular_topology(uint64_t *random, int slots)
{
    int hosts = 4 + below(random, 16);
    int switches = 2 + below(random, 3);
    lb_text links = {""};
    for (int i = 0; i < hosts + switches; i++) {
        lb_text ends = i >= hosts ? lb_sprintf("s%d, s%d", i - hosts, (i - hosts + 1) % switches)
                       : i > 0 && below(random, 5) == 0
                           ? lb_sprintf("h%d, h%d", i, i - 1)
                           : lb_sprintf("h%d, s%d", i, below(random, switches));
        int rate = 1 + below(random, 4);
        links = lb_sprintf("%s\n- {between: [%s], rate: %dG, back: {rate: %dG}}", links.text,
                           ends.text, rate, 1 + below(random, 4));
    }
    int ports = 1 + below(random, 3);
    return topology_of("slots: %d\nhosts: %d\nswitches: [%.*s]\nlinks: %s\n"
                       "optical: {rate: %dG, circuits: 1, ports: %d}",
                       slots, hosts, 3 * switches, "s0,s1,s2,s3,", links.text,
                       1 + below(random, 30), ports);
}

/* Sparse or dense traffic, on trees whose narrowest links are the hosts' or the uplinks, and on
 * irregular networks. A live method sees neither ranks, phases nor small messages, so its cases
 * have none. */
static void draw_case(random_case *made, uint64_t seed, bool is_irregular, bool is_live)
{
    static const int rates[] = {1, 2, 4, 30};
    uint64_t random = seed;
    int draws[8];
    for (size_t i = 0; i < LB_COUNT(draws); i++)
        draws[i] = below(&random, 60);
    made->topology =
        is_irregular
            ? irregular_topology(&random, is_live ? 1 : 1 + draws[0] % 2)
            : topology_of("slots: %d\ntree: [{fanout: %d, rate: %dG}, {fanout: 2, rate: %dG}, "
                          "{fanout: %d, rate: 2G}]\noptical: {rate: %dG, circuits: 1, ports: %d}",
                          is_live ? 1 : 1 + draws[0] % 2, 1 + draws[1] % 5, rates[draws[2] % 4],
                          rates[draws[3] % 3], 1 + draws[4] % 4, rates[draws[5] % 4],
                          1 + draws[6] % 3);
    made->budget = (uint32_t)draws[7] % 10;
    int slots = (int)(made->topology->host_count * made->topology->slots);
    int ranks = slots - below(&random, slots / 2);
    made->traffic =
        (lb_traffic){made->rows, 1 + (size_t)below(&random, seed % 2 ? 8 : 60), (uint32_t)ranks};
    for (lb_traffic_row *row = made->rows; row < made->rows + made->traffic.count; row++) {
        row->src = (uint32_t)below(&random, ranks);
        row->dst = (uint32_t)below(&random, ranks);
        row->phase = is_live ? 0 : (uint32_t)below(&random, 1 + (int)(seed % 3));
        row->size = (is_live ? LB_DEFAULT_THRESHOLD : 0) + (uint64_t)below(&random, 50000);
        row->count = is_live + (uint64_t)below(&random, 9);
    }
}

static double seconds_of(const random_case *drawn, lb_plan_method method)
{
    return phased_seconds(drawn->topology, &drawn->traffic, method, drawn->budget);
}

static void assert_beats_baselines(const random_case *drawn, double seconds, uint64_t seed)
{
    double tree = seconds_of(drawn, LB_PLAN_NONE);
    double round_robin = seconds_of(drawn, LB_PLAN_SWITCH);
    if (seconds > MIN(tree, round_robin) * (1 + 1e-9))
        fail_msg("seed %d: %g s, against %g on the tree and %g under switch", (int)seed, seconds,
                 tree, round_robin);
}

static void any_plan_fits_and_balanced_never_loses_to_switch_or_the_tree(void **state)
{
    (void)state;
    for (uint64_t i = 0; i < 1000 + 200; i++) {
        uint64_t seed = i < 1000 ? i : 5 * (i - 1000) + 4;
        random_case drawn;
        draw_case(&drawn, seed, i >= 1000, false);
        assert_beats_baselines(&drawn, seconds_of(&drawn, LB_PLAN_BALANCED), seed);
        assert_true(seconds_of(&drawn, LB_PLAN_COMMUNICATION) >= 0);
        lb_topology_free(drawn.topology);
    }
}

static bool loses(const random_case *drawn, const lb_plan *plan)
{
    double baseline = MIN(seconds_of(drawn, LB_PLAN_NONE), seconds_of(drawn, LB_PLAN_SWITCH));
    return estimate(drawn->topology, &drawn->traffic, plan) > baseline * (1 + 1e-9);
}

/* The set-up time is 0 here, as any other only delays the changes. A small loss still takes many
 * steps to outweigh the frames that a change would lose. */
static void online_never_stays_with_a_plan_that_loses_to_switch_or_the_tree(void **state)
{
    (void)state;
    for (uint64_t i = 0; i < 500 + 100; i++) {
        uint64_t seed = i < 500 ? i : 5 * (i - 500) + 4;
        random_case drawn;
        draw_case(&drawn, seed, i >= 500, true);
        uint32_t *hosts = lb_place_in_order(drawn.topology, drawn.traffic.ranks);
        lb_layout layout = lb_layout_of(drawn.topology, hosts, drawn.traffic.ranks);
        lb_plan plan = {.method = LB_PLAN_ONLINE, .ranks = drawn.traffic.ranks, .hosts = hosts};
        lb_plan_resources resources = {drawn.topology, drawn.budget, .present = &plan.splits};

        /* It begins with the plan for other traffic: the first half of the rows. */
        lb_circuit_rule rule = lb_method_rule(drawn.topology, LB_PLAN_ONLINE);
        lb_traffic earlier = {drawn.rows, drawn.traffic.count / 2, drawn.traffic.ranks};
        lb_demand demand = lb_demand_of(drawn.topology, rule, &earlier, hosts, layout.has);
        plan.splits = lb_choose_balanced(&resources, &demand);
        lb_demand_clear(&demand);

        demand = lb_demand_of(drawn.topology, rule, &drawn.traffic, hosts, layout.has);
        demand.traffic = NULL;
        void *online = lb_calloc(1, lb_planner_online.state_size);
        lb_live_input input = {&resources, &demand, .setup = 0, .period = 5e-3};
        int changes = 0;
        for (int step = 0;; step++) {
            assert_in_range(step, 0, MAX_STEPS);
            if (lb_planner_online.step(online, &input, &plan.splits))
                assert_in_range(++changes, 1, 4);
            else if (!loses(&drawn, &plan))
                break;
        }
        assert_beats_baselines(&drawn, estimate(drawn.topology, &drawn.traffic, &plan), seed);
        lb_planner_online.clear(online);
        free(online);
        lb_demand_clear(&demand);
        lb_layout_clear(&layout);
        lb_plan_clear(&plan);
        lb_topology_free(drawn.topology);
    }
}

typedef struct {
    lb_topology *topology;
    lb_circuit_table circuits;
    lb_live_planning replanner;
    lb_live_job *job;
} live_run;

static void start_run(live_run *all, lb_plan_method method, uint32_t budget, lb_time setup)
{
    bool hosts[64];
    memset(hosts, true, sizeof hosts);
    all->topology = topology_of(HYBRID_64, 1);
    lb_circuits_init(&all->circuits, all->topology, budget);
    all->replanner = lb_live_planning_of(&all->circuits, method, (lb_splits){0}, setup);
    all->job = lb_live_planning_join(&all->replanner, hosts);
}

static void end_run(live_run *all)
{
    assert_true(lb_live_planning_leave(&all->replanner, all->job));
    lb_circuits_clear(&all->circuits);
    lb_topology_free(all->topology);
}

/* Every host sends a face to the next leaf but `skipped`: 4 ms on the tree. */
static bool shift(live_run *all, uint32_t skipped)
{
    for (uint32_t host = 0; host < 64; host++)
        lb_live_planning_report(&all->replanner, all->job,
                                (lb_transfer){host, (host + 16 * (1 + skipped)) % 64,
                                              .eligibility = LB_ANY_ROUTE, .bytes = FACE});
    return lb_live_planning_step(&all->replanner);
}

static void online_waits_until_the_gain_has_paid_for_the_set_up(void **state)
{
    (void)state;
    live_run all;
    start_run(&all, LB_PLAN_ONLINE, 32, 20 * LB_MILLISECOND);
    int steps = 1;
    while (steps < 99 && !shift(&all, 1))
        steps++;
    assert_int_equal(steps, 6); /* A circuit for each pair would save 3.97 ms each time. */
    for (int i = 0; i < 30; i++)
        assert_false(shift(&all, 1));
    end_run(&all);
}

static void online_does_not_flap_between_short_phases_and_follows_long_ones(void **state)
{
    (void)state;
    live_run all;
    start_run(&all, LB_PLAN_ONLINE, 32, 5 * LB_MILLISECOND);
    for (uint32_t i = 0; i < 60; i++)
        shift(&all, i % 2);
    uint64_t settled = all.replanner.changes;
    for (uint32_t i = 0; i < 60; i++)
        shift(&all, i % 2);
    assert_int_equal(all.replanner.changes, settled);
    for (int i = 0; i < 150; i++)
        shift(&all, 1);
    assert_true(lb_splits_has(&all.replanner.splits, (lb_host_pair){0, 32}));
    end_run(&all);
}

static void the_user_preempts_planned_circuits_and_they_avoid_failed_ports(void **state)
{
    (void)state;
    live_run all;
    start_run(&all, LB_PLAN_ON_DEMAND, 2, 0);
    shift(&all, 1);
    assert_true(lb_circuits_apply_plan(&all.circuits, &all.replanner.splits, 0));
    assert_int_equal(all.circuits.count, 2);
    lb_error error;
    assert_true(lb_circuits_add(&all.circuits, (lb_host_pair){0, 9}, LB_ORIGIN_USER, 0, &error));
    assert_int_equal(all.circuits.circuits[0].state, LB_CIRCUIT_TEARING_DOWN);
    assert_false(lb_circuits_apply_plan(&all.circuits, &all.replanner.splits, 0));
    all.circuits.failed[1][0] = true;
    assert_true(shift(&all, 1));
    assert_int_equal(all.replanner.splits.circuit_count, 1);
    assert_true(lb_splits_has(&all.replanner.splits, (lb_host_pair){2, 34}));
    end_run(&all);
}

static void every_planner_is_whole_and_is_found_by_its_name(void **state)
{
    (void)state;
    lb_error error;
    lb_plan_method found = LB_PLAN_NONE;
    assert_false(lb_method_parse("zzzzzzzzzzzzzzzzzzzz", &found, &error));
    for (lb_plan_method method = 0; method < LB_PLAN_METHOD_COUNT; method++) {
        const lb_planner *planner = lb_planner_of(method);
        assert_contains(error.text, planner->name);
        assert_true(lb_method_parse(planner->name, &found, &(lb_error){0}));
        assert_int_equal(found, method);
        assert_int_equal(lb_method_is_live(method), planner->choose == NULL);
        if (lb_method_is_live(method))
            assert_true(planner->state_size > 0 && planner->clear && planner->splits_traffic &&
                        !planner->needs_traffic && planner->ranks == LB_RANKS_IN_ORDER);
    }
    assert_false(lb_method_parse("balancd", &found, &error));
    assert_contains(error.text, "did you mean 'balanced'?");
}

static bool is_first_three(lb_plan_method method)
{
    return method < 3;
}

static void names_are_listed_as_in_a_sentence(void **state)
{
    (void)state;
    char *names = lb_method_names(is_first_three);
    assert_string_equal(names, "none, static or switch");
    free(names);
}

/* On this traffic, the planners that may relay do, and the two that may not do not. */
static void assert_routes_as_declared(const lb_planner *planner, const lb_splits *splits)
{
    assert_true(planner->splits_traffic || (splits->shortest_paths && splits->share_count == 0));
    bool relayed = splits->shortest_paths && splits->circuit_count > 0;
    for (size_t i = 0; i < splits->share_count; i++)
        relayed |= splits->shares[i].relay != splits->shares[i].from;
    const lb_planner *const relaying[] = {&lb_planner_static, &lb_planner_switch,
                                          &lb_planner_communication, &lb_planner_balanced,
                                          &lb_planner_online};
    for (size_t i = 0; i < LB_COUNT(relaying); i++)
        assert_true(planner != relaying[i] || relayed);
    if (planner == &lb_planner_none || planner == &lb_planner_on_demand)
        assert_false(relayed);
}

static void check_live_planner(lb_plan_method method)
{
    live_run all;
    start_run(&all, method, 4, 0);
    for (int i = 0; i < 4; i++)
        shift(&all, 1);
    assert_true(all.replanner.splits.circuit_count > 0);
    assert_fits(all.topology, &all.replanner.splits, 4);
    assert_routes_as_declared(lb_planner_of(method), &all.replanner.splits);
    end_run(&all);
    assert_int_equal(all.replanner.splits.circuit_count, 0);
}

/* Each rank sends to the one 32 further on, so that moving ranks can keep all bytes on a leaf. */
static void check_static_planner(lb_plan_method method)
{
    const lb_planner *planner = lb_planner_of(method);
    lb_topology *topology = topology_of("tree: [{fanout: 16, rate: 1G}, {fanout: 4, rate: 1G}]\n"
                                        "optical: {rate: 32G, circuits: 4, connect: [[h9, h25]]}");
    lb_traffic_row rows[64];
    for (uint32_t rank = 0; rank < 64; rank++)
        rows[rank] = (lb_traffic_row){rank, (rank + 32) % 64, 0, FACE, 1};
    lb_traffic traffic = {rows, 64, 64};
    lb_plan plan;
    lb_error error;
    assert_true(
        lb_plan_make(topology, &traffic, (lb_plan_request){method, 4, false}, &plan, &error));
    assert_fits(topology, &plan.splits, 4);
    assert_int_equal(lb_splits_has(&plan.splits, (lb_host_pair){9, 25}), planner->uses_standing);
    bool moved = plan.hosts[0] / 16 == plan.hosts[32] / 16;
    assert_int_equal(moved, planner->ranks == LB_RANKS_BY_TRAFFIC);
    if (!moved)
        assert_routes_as_declared(planner, &plan.splits);
    lb_plan_clear(&plan);

    bool made = lb_plan_make(topology, &traffic, (lb_plan_request){method, 4, true}, &plan, &error);
    assert_int_equal(made, planner->ranks == LB_RANKS_MOVE_IF_ASKED);
    if (!made)
        assert_contains(error.text, "--place goes with balanced");
    lb_plan_clear(&plan);
    lb_topology_free(topology);
}

static void every_planner_does_what_its_row_declares(void **state)
{
    (void)state;
    for (lb_plan_method method = 0; method < LB_PLAN_METHOD_COUNT; method++)
        (lb_method_is_live(method) ? check_live_planner : check_static_planner)(method);
}

static void any_bytes_are_traffic_or_a_named_line(void **state)
{
    (void)state;
    static const char alphabet[] = "0019,,,;\n\r\" .\xc2\xa0\0-e";
    for (uint64_t seed = 0; seed < 3000; seed++) {
        uint64_t random = seed;
        size_t size = sizeof "src,dst,size,count" + seed % 30;
        char *text = lb_malloc(size);
        for (size_t i = 0; i < size; i++)
            text[i] = alphabet[unit_random(&random) % (sizeof alphabet - 1)];
        memcpy(text, "src,dst,size,count\n", sizeof "src,dst,size,count");
        lb_traffic traffic;
        lb_error error;
        if (!lb_traffic_parse("t", text, size, &traffic, &error))
            assert_true(error.bad_input && strtol(error.text + 2, NULL, 10) >= 2);
        lb_traffic_clear(&traffic);
        free(text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(phases_let_a_halo_exchange_gain_more_than_its_totals),
        cmocka_unit_test(any_plan_fits_and_balanced_never_loses_to_switch_or_the_tree),
        cmocka_unit_test(online_never_stays_with_a_plan_that_loses_to_switch_or_the_tree),
        cmocka_unit_test(online_waits_until_the_gain_has_paid_for_the_set_up),
        cmocka_unit_test(online_does_not_flap_between_short_phases_and_follows_long_ones),
        cmocka_unit_test(the_user_preempts_planned_circuits_and_they_avoid_failed_ports),
        cmocka_unit_test(every_planner_is_whole_and_is_found_by_its_name),
        cmocka_unit_test(names_are_listed_as_in_a_sentence),
        cmocka_unit_test(every_planner_does_what_its_row_declares),
        cmocka_unit_test(any_bytes_are_traffic_or_a_named_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
