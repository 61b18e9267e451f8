/* The circuit table and its state file, on a fake clock. */
#include <unistd.h>

#include "common/memory.h"
#include "controller/optical/state_file.h"
#include "controller/tests/fixtures.h"

#define SETUP (5 * LB_MILLISECOND)

static lb_topology *topology;
static lb_circuit_table table;
static lb_progress progress;
static lb_circuit_outcome outcome;
static lb_error error;
static lb_time now;
static char path[] = "/tmp/lambdabed-state-XXXXXX";

static int begin(void **state)
{
    (void)state;
    topology = topology_of(SMALL_TREE "optical: {rate: 1Gbit, circuits: 3, ports: 2, setup: 5ms}");
    lb_circuits_init(&table, topology, 3);
    progress = (lb_progress){0};
    return 0;
}

static int finish(void **state)
{
    (void)state;
    lb_circuits_clear(&table);
    lb_topology_free(topology);
    return 0;
}

static uint64_t add(uint32_t a, uint32_t b)
{
    return lb_circuits_add(&table, (lb_host_pair){a, b}, LB_ORIGIN_USER, now, &error);
}

static uint64_t del(uint32_t a, uint32_t b)
{
    return lb_circuits_delete(&table, (lb_host_pair){a, b}, now, &error);
}

static void expect_failure(uint64_t id, const char *text, bool bad_input)
{
    assert_int_equal(id, 0);
    assert_contains(error.text, text);
    assert_int_equal(error.bad_input, bad_input);
}

/* After this long nothing is settled, and the switch is to hold so many circuits. */
static void expect_quiet(lb_time wait, size_t circuits)
{
    now += wait;
    assert_false(lb_circuits_next(&table, &progress, now, &outcome));
    lb_flow_set program = lb_circuits_program(&table);
    assert_int_equal(program.count, 2 * circuits);
    lb_flows_clear(&program);
}

static void expect_outcome(lb_circuit_outcome_kind kind, uint64_t id)
{
    assert_true(lb_circuits_next(&table, &progress, now, &outcome));
    assert_int_equal(outcome.kind, kind);
    assert_int_equal(outcome.circuit.id, id);
}

static void confirm(void)
{
    progress.confirmed = table.revision;
}

static uint64_t bring_up(uint32_t a, uint32_t b)
{
    uint64_t id = add(a, b);
    expect_quiet(SETUP, table.count);
    confirm();
    expect_outcome(LB_CIRCUIT_CAME_UP, id);
    return id;
}

static void a_circuit_waits_for_its_set_up_time_and_then_for_the_switch(void **state)
{
    (void)state;
    uint64_t id = add(0, 2);
    assert_int_equal(lb_circuits_deadline(&table), now + SETUP);
    confirm();
    expect_quiet(SETUP - 1, 0);
    expect_quiet(1, 1);
    assert_int_equal(table.circuits[0].state, LB_CIRCUIT_SETTING_UP);
    confirm();
    expect_outcome(LB_CIRCUIT_CAME_UP, id);
    assert_int_equal(table.circuits[0].state, LB_CIRCUIT_UP);
    assert_int_equal(lb_circuits_deadline(&table), LB_NEVER);
}

static void ports_and_budget_are_held_until_the_delete_is_confirmed(void **state)
{
    (void)state;
    bring_up(0, 2);
    uint64_t newest = bring_up(2, 0);
    assert_int_equal(outcome.circuit.ports[0], 1);
    bring_up(1, 3);
    assert_int_equal(del(0, 2), newest);
    expect_quiet(0, 2);
    expect_failure(add(1, 0), "blocked: all 2 optical ports of h0", false);
    expect_failure(add(1, 3), "blocked: the budget of 3 circuits", false);
    confirm();
    expect_outcome(LB_CIRCUIT_WENT_DOWN, newest);
    bring_up(1, 0);
}

static void bad_pairs_are_the_users_fault(void **state)
{
    (void)state;
    expect_failure(add(1, 1), "h1 to itself", true);
    expect_failure(del(0, 1), "no circuit between h0 and h1", true);
    lb_topology_free(topology);
    table.topology = topology = topology_of(SMALL_TREE);
    expect_failure(add(0, 1), "no optical network", true);
}

static void a_silent_switch_leaves_all_as_it_was(void **state)
{
    (void)state;
    uint64_t kept = bring_up(0, 2);
    uint64_t wanted = add(1, 3);
    expect_quiet(SETUP, 2);
    del(0, 2);
    expect_quiet(LB_SWITCH_TIMEOUT - 1, 1);
    now++;
    uint64_t unanswered = table.revision;
    expect_outcome(LB_CIRCUIT_NOT_DELETED, kept);
    expect_outcome(LB_CIRCUIT_NOT_ADDED, wanted);
    assert_contains(outcome.error.text, "h1 and h3 was not added: switch o0 did not answer");
    assert_true(table.revision > unanswered);
    expect_quiet(0, 1);
    assert_int_equal(table.count, 1);
    assert_int_equal(table.circuits[0].state, LB_CIRCUIT_UP);
}

static void a_standing_circuit_outlasts_silence_and_refusal(void **state)
{
    (void)state;
    uint64_t id = lb_circuits_add(&table, (lb_host_pair){0, 2}, LB_ORIGIN_STANDING, now, &error);
    expect_quiet(SETUP, 1);
    progress.refused = table.revision;
    expect_quiet(100 * LB_SWITCH_TIMEOUT, 1);
    confirm();
    expect_outcome(LB_CIRCUIT_CAME_UP, id);
}

static void a_failed_delete_never_brings_a_circuit_up(void **state)
{
    (void)state;
    uint64_t id = add(0, 2);
    assert_int_equal(del(0, 2), id);
    progress.refused = table.revision;
    expect_outcome(LB_CIRCUIT_NOT_DELETED, id);
    confirm();
    expect_quiet(SETUP - 1, 0);
    assert_int_equal(table.circuits[0].state, LB_CIRCUIT_SETTING_UP);
}

static bool restart(void)
{
    lb_circuits_clear(&table);
    lb_circuits_init(&table, topology, 3);
    progress = (lb_progress){0};
    bool found = false;
    bool loaded = lb_state_load(path, &table, now, &found, &error);
    assert_true(found);
    return loaded;
}

static void a_restart_carries_changes_through(void **state)
{
    (void)state;
    bring_up(1, 2);
    bring_up(0, 2);
    del(1, 2);
    add(1, 3);
    assert_true(lb_state_save(path, &table, &error));
    json_t *before = lb_state_circuits(&table);
    assert_true(restart());
    json_t *after = lb_state_circuits(&table);
    assert_true(json_equal(before, after));
    expect_quiet(SETUP - 1, 1);
    expect_quiet(100 * LB_SWITCH_TIMEOUT, 2);
    confirm();
    expect_outcome(LB_CIRCUIT_WENT_DOWN, 1);
    expect_outcome(LB_CIRCUIT_CAME_UP, 3);
    json_decref(before);
    json_decref(after);
}

static bool is_used;
static lb_link_counters counters[64];

static bool has_senders(void *context, const lb_circuit *circuit)
{
    (void)context, (void)circuit;
    return is_used;
}

/* Returns the id of a circuit from h0 to h2 that drains for one to h3. */
static uint64_t begin_swap(uint32_t budget)
{
    is_used = true;
    table.budget = budget;
    table.senders = (lb_circuit_senders){has_senders, .counters = counters};
    uint64_t old = bring_up(0, 2);
    assert_true(lb_circuits_replace(&table, &(lb_host_pair){budget == 1, 3}, 1, now, &error));
    expect_quiet(0, 1);
    return old;
}

static void keep_sending(lb_time time)
{
    for (lb_time end = now + time; now < end;) {
        counters[2 * topology->optical.first_link].bytes++;
        expect_quiet(lb_circuits_deadline(&table) - now, 1);
    }
}

static void expect_swap_to_go_on(uint64_t old)
{
    expect_quiet(0, 0);
    confirm();
    expect_outcome(LB_CIRCUIT_WENT_DOWN, old);
    expect_quiet(SETUP - 1, 0);
    expect_quiet(1, 1);
}

static void a_set_up_begins_once_the_ports_last_circuit_has_drained(void **state)
{
    (void)state;
    uint64_t old = begin_swap(3);
    keep_sending(10 * SETUP);
    is_used = false;
    expect_swap_to_go_on(old);
}

static void silence_ends_a_drain_which_holds_its_place_in_the_budget(void **state)
{
    (void)state;
    uint64_t old = begin_swap(1);
    keep_sending(10 * SETUP);
    now = lb_circuits_deadline(&table);
    expect_swap_to_go_on(old);
}

static void a_drain_outlasts_a_restart_and_waits_for_the_ranks_to_return(void **state)
{
    (void)state;
    begin_swap(3);
    assert_true(lb_state_save(path, &table, &error));
    lb_circuit_senders senders = table.senders;
    lb_circuits_clear(&table);
    lb_circuits_init(&table, topology, 3);
    progress = (lb_progress){0};
    table.senders = senders;
    table.ranks_back_at = now + 100 * SETUP;
    is_used = false;
    assert_true(lb_state_load(path, &table, now, &(bool){false}, &error));
    confirm();
    expect_quiet(100 * SETUP - 1, 1);
    assert_int_equal(lb_circuits_deadline(&table), ++now);
    expect_swap_to_go_on(1);
}

#define SAVED(hosts, ports, state)                                                                 \
    "{\"hosts\":[" hosts "],\"ports\":[" ports "],\"state\":\"" state "\",\"origin\":\"user\"}"
#define FILE_OF(circuits) "{\"format\":1,\"circuits\":[" circuits "]}"
#define H0_H2 "\"h0\",\"h2\""

static void a_damaged_state_file_is_refused(void **state)
{
    (void)state;
    const char *cases[][2] = {
        {"{\"format\":1,\"circ", "not a state file"},
        {"{\"format\":2,\"circuits\":[]}", "not a state file of format 1"},
        {FILE_OF(SAVED(H0_H2, "0,0", "sideways")), "circuit 1: 'state' is not one of setting-up"},
        {FILE_OF(SAVED(H0_H2, "0", "up")), "circuit 1: it does not have two hosts and two ports"},
        {FILE_OF(SAVED("\"h0\",\"h9\"", "0,0", "up")), "no host 'h9'"},
        {FILE_OF(SAVED(H0_H2, "0,2", "up")), "h2 has no free optical port 2"},
        {FILE_OF(SAVED(H0_H2, "0,0", "up") "," SAVED(H0_H2, "0,1", "up")), "circuit 2: h0"},
    };
    for (size_t i = 0; i < LB_COUNT(cases); i++) {
        FILE *file = fopen(path, "w");
        fputs(cases[i][0], file);
        fclose(file);
        expect_failure(restart(), cases[i][1], true);
        assert_contains(error.text, path);
    }
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, begin, finish)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_circuit_waits_for_its_set_up_time_and_then_for_the_switch),
        TEST(ports_and_budget_are_held_until_the_delete_is_confirmed),
        TEST(bad_pairs_are_the_users_fault),
        TEST(a_silent_switch_leaves_all_as_it_was),
        TEST(a_standing_circuit_outlasts_silence_and_refusal),
        TEST(a_failed_delete_never_brings_a_circuit_up),
        TEST(a_restart_carries_changes_through),
        TEST(a_set_up_begins_once_the_ports_last_circuit_has_drained),
        TEST(silence_ends_a_drain_which_holds_its_place_in_the_budget),
        TEST(a_drain_outlasts_a_restart_and_waits_for_the_ranks_to_return),
        TEST(a_damaged_state_file_is_refused),
    };
    close(mkstemp(path));
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    unlink(path);
    return failures;
}
