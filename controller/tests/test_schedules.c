/* Schedules: the round robin, their JSON form, the planner, and the change from one to the next. */
#include <stdio.h>
#include <stdlib.h>

#include "common/memory.h"
#include "common/tests/unit.h"
#include "controller/optical/scheduling.h"
#include "controller/planner/decompose.h"

static lb_topology *topology_of(unsigned hosts, unsigned ports)
{
    char text[200];
    lb_error error;
    snprintf(text, sizeof text,
             "{tree: [{fanout: %u, rate: 1G}], optical: {rate: 10G, ports: %u, setup: 20us, "
             "schedule: {kind: round-robin, slice: 200us}, forwarding: two-hop}}",
             hosts, ports);
    lb_topology *topology = lb_topology_parse("rotor.yaml", text, strlen(text), &error);
    if (!topology)
        fail_msg("%s", error.text);
    return topology;
}

static void assert_round_trip(const lb_topology *topology, const lb_circuit_schedule *schedule)
{
    lb_circuit_schedule again;
    lb_error error;
    json_t *json = lb_schedule_json(topology, schedule);
    assert_true(lb_schedule_parse(topology, topology->optical.circuits, json, &again, &error));
    assert_int_equal(again.circuit_count, schedule->circuit_count);
    assert_memory_equal(again.circuits, schedule->circuits,
                        again.circuit_count * sizeof *again.circuits);
    assert_int_equal(lb_schedule_cycle(topology, &again), lb_schedule_cycle(topology, schedule));
    assert_int_equal(lb_schedule_threshold(topology, &again),
                     lb_schedule_threshold(topology, schedule));
    json_decref(json);
    lb_schedule_clear(&again);
}

static void a_round_robin_joins_all_pairs_in_the_fewest_slices(void **state)
{
    (void)state;
    for (unsigned hosts = 2; hosts <= 17; hosts++) {
        for (unsigned ports = 1; ports <= 4; ports++) {
            lb_topology *topology = topology_of(hosts, ports);
            const lb_circuit_schedule *schedule = topology->optical.schedule;
            assert_int_equal(schedule->slices, (hosts - 1 + hosts % 2 + ports - 1) / ports);
            uint32_t *meetings = lb_schedule_meetings(topology, schedule);
            for (unsigned pair = 0; pair < hosts * hosts; pair++)
                assert_int_equal(meetings[pair] > 0, pair / hosts != pair % hosts);
            assert_round_trip(topology, schedule);
            free(meetings);
            lb_topology_free(topology);
        }
    }
}

/* Each host's partners are among the other half, so that the lower bound can be reached. */
static void a_planned_schedule_is_near_the_lower_bound(void **state)
{
    (void)state;
    unsigned short seed[3] = {4, 5, 6};
    for (unsigned trial = 0; trial < 12; trial++) {
        lb_topology *topology = topology_of(16, 1 + trial % 2);
        lb_plan_resources resources = {.topology = topology, .budget = topology->optical.circuits};
        lb_demand demand = {0};
        for (int i = 0; i < 60; i++)
            lb_demand_add(&demand,
                          (lb_transfer){.from = (uint32_t)nrand48(seed) % 8,
                                        .to = 8 + (uint32_t)nrand48(seed) % 8,
                                        .eligibility = LB_ANY_ROUTE,
                                        .bytes = (i % 6 ? 1e6 : 4e7) * (1 + erand48(seed))});
        lb_demand_merge(&demand);
        lb_circuit_schedule schedule = lb_decompose(&resources, &demand);
        uint32_t *meetings = lb_schedule_meetings(topology, &schedule);
        for (size_t i = 0; i < demand.count; i++)
            assert_true(meetings[16 * demand.transfers[i].from + demand.transfers[i].to] > 0);
        lb_schedule_seconds seconds = lb_schedule_seconds_of(&resources, &demand, &schedule);
        assert_in_range(100 * seconds.estimate / seconds.lower_bound, 100, 112);
        assert_round_trip(topology, &schedule);
        free(meetings);
        lb_schedule_clear(&schedule);
        lb_demand_clear(&demand);
        lb_topology_free(topology);
    }
}

/* Each host of the first leaf sends as much to one of the second, and to one of the third. */
static void a_planned_schedule_shares_out_scarce_wavelengths(void **state)
{
    (void)state;
    for (unsigned wavelengths = 1; wavelengths <= 3; wavelengths++) {
        lb_error error;
        lb_text text = lb_sprintf("{tree: [{fanout: 4, rate: 1G}, {fanout: 3, rate: 1G}], "
                                  "optical: {rate: 1G, setup: 20us, wavelengths: %u}}",
                                  wavelengths);
        lb_topology *topology = lb_topology_parse("w.yaml", text.text, strlen(text.text), &error);
        lb_plan_resources resources = {.topology = topology, .budget = topology->optical.circuits};
        lb_demand demand = {0};
        for (uint32_t to = 4; to < 12; to++)
            lb_demand_add(&demand,
                          (lb_transfer){to % 4, to, .eligibility = LB_ANY_ROUTE, .bytes = 1e7});
        lb_demand_merge(&demand);
        lb_circuit_schedule schedule = lb_decompose(&resources, &demand);
        uint32_t *meetings = lb_schedule_meetings(topology, &schedule);
        for (uint32_t to = 4; to < 12; to++)
            assert_true(meetings[12 * to + to % 4] > 0);
        lb_schedule_seconds seconds = lb_schedule_seconds_of(&resources, &demand, &schedule);
        double one_pair = 1e7 * 1514 / 1448 * 8e-9 + 20e-6;
        assert_float_equal(seconds.lower_bound, (wavelengths == 1 ? 4 : 2) * one_pair, 1e-6);
        assert_in_range(100 * seconds.estimate / seconds.lower_bound, 100, 112);
        assert_round_trip(topology, &schedule);
        free(meetings);
        lb_schedule_clear(&schedule);
        lb_demand_clear(&demand);
        lb_topology_free(topology);
    }
}

static bool senders_remain(void *remain)
{
    return *(bool *)remain;
}

static size_t count_flows(const lb_scheduling *scheduling)
{
    lb_flow_set program = {0};
    lb_scheduling_add_flows(scheduling, &program);
    size_t count = program.count;
    lb_flows_clear(&program);
    return count;
}

static void a_change_waits_for_the_switch_the_senders_and_the_relays(void **state)
{
    (void)state;
    lb_topology *topology = topology_of(4, 1);
    lb_link_counters *counters = lb_calloc(2 * topology->link_count, sizeof *counters);
    for (int missing = 0; missing < 4; missing++) {
        lb_circuit_table circuits;
        lb_circuits_init(&circuits, topology, 2);
        circuits.senders.counters = counters;
        lb_scheduling self;
        lb_scheduling_init(
            &self, &circuits,
            (lb_schedule_notice){.running = lb_schedule_copy(topology->optical.schedule)}, 0);
        bool remain = true;
        self.senders_remain = senders_remain;
        self.context = &remain;
        lb_circuit_schedule next = {.slice = LB_MILLISECOND};
        lb_error error;
        assert_true(lb_schedule_add_slice(&next, 1, &error));
        assert_true(lb_schedule_add_circuit(&next, topology, 2, (lb_host_pair){0, 1}, &error));
        lb_scheduling_request(&self, next);

        lb_progress progress = {0};
        assert_true(lb_scheduling_advance(&self, &progress, 0));
        assert_true(self.notice.is_ending);
        assert_int_equal(count_flows(&self), 12 + 2);
        assert_int_equal(lb_scheduling_meetings(&self, 0, 1), 1);
        assert_int_equal(lb_scheduling_meetings(&self, 0, 2), 0);

        remain = missing == 1;
        progress.confirmed = missing == 2 ? 0 : circuits.revision;
        lb_time now =
            missing == 3 ? lb_schedule_cycle(topology, &self.notice.running) : LB_MILLISECOND;
        assert_int_equal(lb_scheduling_advance(&self, &progress, now), !missing);
        assert_int_equal(self.notice.running.slices, missing ? 3 : 1);
        assert_int_equal(count_flows(&self), 12 + 2);

        progress.confirmed = circuits.revision; /* Silence stands for the senders' answer. */
        lb_scheduling_advance(&self, &progress, now);
        while (!lb_scheduling_is_settled(&self)) {
            assert_in_range(now = lb_scheduling_deadline(&self, now), 0, 10 * LB_MILLISECOND);
            lb_scheduling_advance(&self, &progress, now);
        }
        assert_int_equal(count_flows(&self), 2);
        lb_scheduling_clear(&self);
        lb_circuits_clear(&circuits);
    }
    free(counters);
    lb_topology_free(topology);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_round_robin_joins_all_pairs_in_the_fewest_slices),
        cmocka_unit_test(a_planned_schedule_is_near_the_lower_bound),
        cmocka_unit_test(a_planned_schedule_shares_out_scarce_wavelengths),
        cmocka_unit_test(a_change_waits_for_the_switch_the_senders_and_the_relays),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
