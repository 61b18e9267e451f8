/* What the sections `expect` and `events` are read as. */
#include "common/tests/unit.h"

#include <math.h>
#include <stdlib.h>

#include "common/memory.h"
#include "topologies/model/events.h"
#include "topologies/model/expectations.h"

#define NETWORKS "tree: [{fanout: 4, rate: 1G}]\noptical: {rate: 1G, circuits: 1}\nawg:\n"

static lb_topology *parse(const char *text)
{
    lb_error error = {0};
    lb_topology *topology = lb_topology_parse("f", text, strlen(text), &error);
    assert_string_equal(error.text, "");
    return topology;
}

static void reads_what_is_expected_of_a_pair(void **state)
{
    (void)state;
    lb_topology *topology =
        parse(NETWORKS "expect:\n"
                       "- {from: h3, to: H1, rate: 100Mbit, delay: {min: 2ms}}\n"
                       "- {name: relay, from: h0, to: h2, path: [h0, h1, h2], size: 0}");
    const lb_pair_expectation *pairs = topology->expectations->pairs;
    assert_int_equal(topology->expectations->pair_count, 2);
    assert_string_equal(pairs[0].name, "line 5");
    assert_true(pairs[0].from == 3 && pairs[0].to == 1);
    assert_true(pairs[0].has_rate && pairs[0].has_delay && !pairs[0].has_path);
    assert_true(fabs(pairs[0].rate.min - 90e6) < 1 && fabs(pairs[0].rate.max - 110e6) < 1);
    assert_true(pairs[0].delay.min == 0.002 && isinf(pairs[0].delay.max));
    assert_string_equal(pairs[1].name, "relay");
    assert_true(!pairs[1].has_rate && pairs[1].has_size && pairs[1].size == 0);
    assert_int_equal(pairs[1].path.count, 3);
    assert_memory_equal(pairs[1].path.nodes, ((uint32_t[]){0, 1, 2}), 3 * sizeof(uint32_t));
    lb_topology_free(topology);
}

static void reads_what_is_expected_of_a_job(void **state)
{
    (void)state;
    lb_topology *topology =
        parse(NETWORKS "expect:\n"
                       "- {run: a b}\n"
                       "- {run: [a, ''], status: 3, output: [x, y], verdict: Degraded,\n"
                       "   timeout: 2s, bytes: {management: {max: 1kB}, AWG: {min: 2kB}}}");
    const lb_job_expectation *jobs = topology->expectations->jobs;
    assert_int_equal(topology->expectations->job_count, 2);
    assert_string_equal(jobs[0].command.items[1], "-c");
    assert_string_equal(jobs[0].command.items[2], "a b");
    assert_true(jobs[0].status == 0 && !jobs[0].verdict && jobs[0].timeout == 600 * LB_SECOND);
    assert_true(jobs[1].command.count == 2 && jobs[1].output.count == 2);
    assert_true(jobs[1].status == 3 && jobs[1].timeout == 2 * LB_SECOND);
    assert_string_equal(jobs[1].verdict, "degraded");
    assert_int_equal(jobs[1].bytes_count, 2);
    assert_string_equal(jobs[1].bytes[0].link_kind, "awg");
    assert_true(jobs[1].bytes[0].bytes.min == 2000 && jobs[1].bytes[1].bytes.max == 1000);
    lb_topology_free(topology);
}

static void orders_events_by_time_and_makes_their_requests(void **state)
{
    (void)state;
    lb_topology *topology = parse(NETWORKS "events:\n"
                                           "- {at: 3ms, awg-join: h2}\n"
                                           "- {at: 2ms, awg-tune: [h1, h0]}\n"
                                           "- {at: 1ms, link: h1, loss: 1%, state: DOWN}\n"
                                           "- {at: 2ms, circuit-del: [h3, h0]}\n"
                                           "- {at: 4ms, kill: h2-board}\n");
    static const char *const requests[] = {
        "{'op':'link','name':'h1-s0','settings':{'state':'down','loss':'1%'}}",
        "{'op':'awg-tune','rings':[['h1','h0']]}",
        "{'op':'circuit-del','a':'h3','b':'h0'}",
        "{'op':'awg-join','host':'h2','after':null}",
    };
    assert_int_equal(topology->event_count, 5);
    for (size_t i = 0; i < LB_COUNT(requests); i++) {
        json_t *request = lb_topology_event_request(topology, &topology->events[i]);
        char *text = json_dumps(request, JSON_COMPACT);
        for (char *quote = strchr(text, '"'); quote; quote = strchr(quote, '"'))
            *quote = '\'';
        assert_string_equal(text, requests[i]);
        free(text);
        json_decref(request);
    }
    const lb_topology_event *last = &topology->events[4];
    assert_true(last->action == LB_ACTION_KILL && last->node == 2);
    assert_int_equal(last->at, 4 * LB_MILLISECOND);
    assert_string_equal(last->what, "kill on line 9");
    lb_topology_free(topology);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_what_is_expected_of_a_pair),
        cmocka_unit_test(reads_what_is_expected_of_a_job),
        cmocka_unit_test(orders_events_by_time_and_makes_their_requests),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
