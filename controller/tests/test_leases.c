/* Leases on a fake clock, with a switch that confirms everything at once. */
#include <stdlib.h>

#include "common/record.h"
#include "controller/optical/leases.h"
#include "controller/tests/fixtures.h"
#include "topologies/model/routing.h"

#define SETUP (5 * LB_MILLISECOND)
#define NONE UINT32_MAX

static lb_topology *topology;
static lb_circuit_table table;
static lb_lessees all;
static lb_lessee lessees[2][4]; /* of two jobs, each with a rank on every host */
static lb_placement placements[4];
static uint32_t hosts[] = {0, 1, 2, 3};
static lb_splits plan;
static lb_error error;
static lb_time now, term;
static uint64_t purpose;

static void start(uint32_t ports, uint32_t budget)
{
    topology = topology_of(SMALL_TREE "optical: {rate: 1Gbit, circuits: %u, ports: %u, setup: 5ms}",
                           budget, ports);
    term = 0;
    lb_circuits_init(&table, topology, budget);
    for (uint32_t rank = 0; rank < 4; rank++)
        placements[rank] = (lb_placement){rank, 4, hosts};
}

static int finish(void **state)
{
    (void)state;
    for (size_t i = 0; i < 8; i++)
        lb_leases_leave(&lessees[i / 4][i % 4]);
    lb_splits_clear(&plan);
    lb_circuits_clear(&table);
    lb_topology_free(topology);
    return 0;
}

static void pass(lb_time time)
{
    now += time;
    lb_circuit_outcome outcome;
    do {
        lb_leases_apply(&all, &table, now);
        lb_circuits_apply_plan(&table, &plan, now);
    } while (lb_circuits_next(&table, &(lb_progress){.confirmed = UINT64_MAX}, now, &outcome));
}

static bool request(uint32_t job, uint32_t rank, uint32_t needed, uint32_t next)
{
    lb_lease leases[] = {{purpose, needed, false}, {purpose, next, true}};
    lb_lease_request wanted = {job, leases + (needed == NONE), (needed != NONE) + (next != NONE),
                               term};
    bool taken =
        lb_leases_request(&all, &lessees[job][rank], &placements[rank], &wanted, now, &error);
    pass(0);
    return taken;
}

static void want(uint32_t job, uint32_t a, uint32_t b)
{
    assert_true(request(job, a, b, NONE) && request(job, b, a, NONE));
}

static lb_wish_state state_of(uint32_t job, uint32_t rank)
{
    return lessees[job][rank].wishes[0].state;
}

static void expect_only(uint32_t a, uint32_t b, lb_circuit_origin origin)
{
    assert_int_equal(table.count, 1);
    assert_true(lb_same_hosts(lb_circuit_hosts(table.circuits), (lb_host_pair){a, b}));
    assert_int_equal(table.circuits->origin, origin);
}

static void a_circuit_needs_both_ranks_of_one_job_and_its_set_up_time(void **state)
{
    (void)state;
    start(1, 2);
    request(0, 0, 1, NONE);
    request(1, 1, 0, NONE);
    purpose++;
    request(0, 1, 0, NONE);
    purpose--;
    pass(SETUP);
    assert_int_equal(table.count, 0);
    request(0, 1, 0, NONE);
    pass(SETUP - 1);
    assert_int_equal(state_of(0, 0), LB_WISH_WAITING);
    pass(1);
    assert_int_equal(state_of(0, 0), LB_WISH_GRANTED);
    assert_int_equal(state_of(1, 1), LB_WISH_WAITING);

    lb_route_table routes = {
        .routes = calloc(1, sizeof(lb_route)), .own = calloc(3, sizeof(lb_route)), .own_count = 3};
    routes.own[0] = routes.own[1] = (lb_route){.to = 1, .via = 2, .parts = 500};
    routes.own[2] = (lb_route){.to = 3};
    lb_leases_add_routes(&lessees[0][0], &table, &routes);
    lb_route direct = {1, 1, LB_OPTICAL_NETWORK + 1, LB_OPTICAL_NETWORK + 2,
                       .parts = LB_ROUTE_PARTS};
    assert_true(routes.count == 1 && routes.own_count == 2 && routes.own[1].to == 3);
    assert_true(routes.own->via == 1 && routes.own->parts == direct.parts);
    assert_true(routes.routes->local == direct.local && routes.routes->remote == direct.remote);
    lb_routes_clear(&routes);
}

static void a_circuit_is_held_until_both_let_go_and_kept_until_it_is_in_the_way(void **state)
{
    (void)state;
    start(1, 2);
    want(0, 0, 1);
    pass(SETUP);
    want(0, 0, 2);
    pass(SETUP);
    expect_only(0, 1, LB_ORIGIN_LEASED);
    assert_int_equal(state_of(0, 1), LB_WISH_GRANTED);
    assert_int_equal(state_of(0, 0), LB_WISH_WAITING);
    request(0, 1, NONE, NONE);
    pass(SETUP);
    expect_only(0, 2, LB_ORIGIN_LEASED);
    request(0, 0, NONE, NONE);
    request(0, 2, NONE, NONE);
    want(0, 0, 2);
    assert_int_equal(state_of(0, 0), LB_WISH_GRANTED);
    lb_leases_leave(&lessees[0][2]);
    pass(0);
    assert_int_equal(table.count, 0);
}

static void a_planned_circuit_makes_way_and_comes_back(void **state)
{
    (void)state;
    start(1, 2);
    lb_splits_add_circuit(&plan, (lb_host_pair){0, 2});
    pass(0);
    pass(SETUP);
    want(0, 2, 0);
    assert_int_equal(state_of(0, 0), LB_WISH_GRANTED);
    request(0, 2, NONE, NONE);
    want(0, 0, 1);
    expect_only(0, 1, LB_ORIGIN_LEASED);
    request(0, 0, 3, NONE);
    request(0, 1, NONE, NONE);
    expect_only(0, 1, LB_ORIGIN_LEASED);
    request(0, 0, NONE, NONE);
    expect_only(0, 2, LB_ORIGIN_PLANNED);
}

static void the_user_and_a_failed_port_cause_a_refusal_that_does_not_last(void **state)
{
    (void)state;
    start(1, 1);
    want(0, 0, 1);
    want(0, 2, 3);
    assert_int_equal(state_of(0, 2), LB_WISH_WAITING);
    assert_true(lb_circuits_add(&table, (lb_host_pair){1, 2}, LB_ORIGIN_USER, now, &error));
    pass(SETUP);
    expect_only(1, 2, LB_ORIGIN_USER);
    assert_int_equal(state_of(0, 0), LB_WISH_REFUSED);
    assert_true(lb_circuits_delete(&table, (lb_host_pair){1, 2}, now, &error));
    pass(0);
    pass(SETUP);
    assert_int_equal(state_of(0, 0), LB_WISH_GRANTED);
    table.failed[1][0] = true;
    pass(0);
    assert_int_equal(state_of(0, 0), LB_WISH_REFUSED);
    expect_only(2, 3, LB_ORIGIN_LEASED);
}

static void the_next_circuit_is_set_up_early_unless_another_is_needed_now(void **state)
{
    (void)state;
    start(2, 2);
    request(0, 0, 1, 2);
    request(0, 1, 0, NONE);
    request(0, 2, NONE, 0);
    pass(SETUP);
    assert_int_equal(lessees[0][0].wishes[1].state, LB_WISH_GRANTED);
    request(0, 2, 3, 0);
    request(0, 3, 2, NONE);
    pass(SETUP);
    assert_int_equal(state_of(0, 3), LB_WISH_GRANTED);
    assert_int_equal(state_of(0, 0), LB_WISH_GRANTED);
    assert_int_equal(lessees[0][0].wishes[1].state, LB_WISH_WAITING);
}

static void a_job_that_stops_renewing_loses_its_circuit_to_another(void **state)
{
    (void)state;
    start(1, 2);
    term = 4 * SETUP;
    want(0, 0, 1);
    pass(SETUP);
    want(1, 0, 2);
    pass(3 * SETUP - 1);
    expect_only(0, 1, LB_ORIGIN_LEASED);
    pass(1);
    expect_only(0, 2, LB_ORIGIN_LEASED);
    pass(SETUP);
    assert_int_equal(state_of(1, 0), LB_WISH_GRANTED);
    want(0, 0, 1);
    expect_only(0, 1, LB_ORIGIN_LEASED);
}

static void bad_requests_are_refused(void **state)
{
    (void)state;
    start(1, 1);
    assert_false(request(0, 0, 4, NONE));
    assert_false(request(0, 0, 0, NONE));
    assert_false(request(0, 0, 1, 1));
    assert_contains(error.text, "cannot lease a circuit to rank 1");
}

#define TEST(name) cmocka_unit_test_teardown(name, finish)

static void a_rank_refuses_a_grant_to_a_rank_outside_its_job(void **state)
{
    (void)state;
    lb_lease_status sent = {.granted = &(lb_lease){.to = 4}, .granted_count = 1};
    json_t *reply = json_pack("{s:o}", "leases", lb_record_encode(&lb_lease_status_type, &sent));
    lb_lease_status status;
    assert_true(lb_lease_status_parse(reply, 5, &status, &error));
    lb_record_clear(&lb_lease_status_type, &status);
    assert_false(lb_lease_status_parse(reply, 4, &status, &error));
    json_decref(reply);
}

static void collectives_are_told_of_all_uplinks_even_while_one_is_down(void **state)
{
    (void)state;
    lb_topology *shape = topology_of("shape: {kind: leaf-spine, leaves: 2, spines: 2, hosts: 2, "
                                     "rate: 800M, uplink: 80M, delay: 1us}\n"
                                     "optical: {rate: 8G, circuits: 1}");
    lb_placement job = {.hosts = (uint32_t[]){0, 1, 2, 3}, .ranks = 4};
    for (int is_down = 0; is_down < 2; is_down++) {
        lb_routing_avoid(shape, (bool[12]){[4] = is_down});
        lb_lease_network network = lb_leases_network(&(lb_circuit_table){.topology = shape}, &job);
        assert_float_equal(network.host_rate, 100e6, 1);
        assert_float_equal(network.uplink_rate, 2 * 10e6, 1);
        assert_int_equal(network.latency, 4 * LB_MICROSECOND);
        lb_record_clear(&lb_lease_network_type, &network);
    }
    lb_topology_free(shape);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_rank_refuses_a_grant_to_a_rank_outside_its_job),
        TEST(a_circuit_needs_both_ranks_of_one_job_and_its_set_up_time),
        TEST(a_circuit_is_held_until_both_let_go_and_kept_until_it_is_in_the_way),
        TEST(a_planned_circuit_makes_way_and_comes_back),
        TEST(the_user_and_a_failed_port_cause_a_refusal_that_does_not_last),
        TEST(the_next_circuit_is_set_up_early_unless_another_is_needed_now),
        TEST(a_job_that_stops_renewing_loses_its_circuit_to_another),
        TEST(bad_requests_are_refused),
        cmocka_unit_test(collectives_are_told_of_all_uplinks_even_while_one_is_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
