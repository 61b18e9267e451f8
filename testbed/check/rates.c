/* Rates. No noise makes a link faster, so that bound always holds. A link that is too slow fails
 * only if the evidence says that the machine kept up. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/memory.h"
#include "testbed/check/checks.h"
#include "testbed/report.h"
#include "testbed/verdict.h"

/* Times a link's rate, where other links allow, so that no other hides a fault. */
#define OFFERED 1.5
#define MOST 1.1  /* of the rate; the shapers' bursts pass for nothing */
#define LEAST 0.7 /* a transfer's start and end count too */
#define LEAST_DELAYED 0.1
#define ROUND_TRIPS 40 /* of a transfer, of which TCP needs some ten to find its pace */
#define TRIES 3
#define LEAST_FRAMES 100
#define SECONDS 0.1  /* of real time that a test takes at least, */
#define LONGEST 20.0 /* and at most */
#define BRIEF 2.0    /* a test that took less is made longer when it is repeated */
#define MOST_BYTES (64.0 * 1024 * 1024)

typedef struct {
    double rate;
    const char *error; /* or NULL */
} reading;

static reading read_rate(const lb_topology *topology, const lb_rate_test *test)
{
    double bits = 0;
    double began = INFINITY;
    double ended = 0;
    for (const lb_flow_test *flow = test->flows; flow < test->flows + test->count; flow++) {
        if (flow->error[0])
            return (reading){.error = flow->error};
        bits += lb_flow_bits(topology, flow->bytes);
        began = MIN(began, flow->began);
        ended = MAX(ended, flow->ended);
    }
    return (reading){.rate = bits / (ended - began)};
}

static lb_way_cost worst_way(const lb_topology *topology, const lb_rate_test *test)
{
    lb_way_cost worst = {0};
    for (size_t i = 0; i < test->count; i++) {
        lb_way_cost cost = lb_way_cost_of(topology, &test->flows[i].way);
        worst.delay = MAX(worst.delay, cost.delay);
        worst.impaired |= cost.impaired;
        worst.rough |= cost.rough;
    }
    return worst;
}

/* On a fast link, the probes' own work at a transfer's start and end can be a third of its time. */
static void lengthen(const lb_probes *probes, lb_rate_test *test)
{
    double seconds = 0;
    for (size_t i = 0; i < test->count; i++)
        seconds = MAX(seconds, (test->flows[i].ended - test->flows[i].began) * probes->dilation);
    for (size_t i = 0; i < test->count && seconds < BRIEF; i++)
        test->flows[i].bytes *= 4;
}

static void judge(const lb_probes *probes, lb_rate_test *test, lb_suite *suite)
{
    reading best = read_rate(probes->topology, test);
    lb_way_cost way = worst_way(probes->topology, test);
    double least = (way.rough ? 0 : way.impaired ? LEAST_DELAYED : LEAST) * test->rate;
    bool kept_up = true;
    lb_time enough = lb_now() + (lb_time)(LONGEST / TRIES * LB_SECOND);
    for (int i = 0; i < TRIES && lb_now() < enough && kept_up && !best.error && best.rate < least;
         i++) {
        lengthen(probes, test);
        lb_probes_transfer(probes, test->flows, test->count);
        reading again = read_rate(probes->topology, test);
        best = again.error || again.rate > best.rate ? again : best;
    }
    lb_figure rate = lb_figure_of_rate(test->rate);
    if (best.error)
        lb_suite_note(suite, LB_FAILED, test->name, rate.text, "%s", best.error);
    else if (best.rate < least && !kept_up)
        lb_suite_note(suite, LB_SKIPPED, test->name, rate.text,
                      "this machine fell behind, at %s of %s; raise --dilation",
                      lb_figure_of_rate(best.rate).text, rate.text);
    else if (best.rate >= least && best.rate < LEAST * test->rate)
        lb_suite_note(suite, LB_SKIPPED, test->name, rate.text,
                      "TCP reached %s, and need not fill a way with delay, loss or a short queue",
                      lb_figure_of_rate(best.rate).text);
    else {
        json_t *range = json_pack("[ff]", LEAST * test->rate, MOST * test->rate);
        lb_suite_compare(suite, test->name, range, best.rate, lb_figure_of_rate);
        json_decref(range);
    }
}

/* Turns the weights into bytes. Returns false if the test would take too long. */
static bool size_flows(const lb_probes *probes, lb_rate_test *test)
{
    double needed = MAX(test->rate / 8 * ROUND_TRIPS * 2 * worst_way(probes->topology, test).delay,
                        LEAST_FRAMES * probes->topology->mtu);
    double bytes = MAX(MIN(test->rate / 8 * SECONDS / probes->dilation, MOST_BYTES), needed);
    double weights = 0;
    for (size_t i = 0; i < test->count; i++)
        weights += (double)test->flows[i].bytes;
    for (size_t i = 0; i < test->count; i++)
        test->flows[i].bytes = (uint64_t)(bytes * (double)test->flows[i].bytes / weights) + 2;
    return bytes <= MOST_BYTES && 8 * bytes / test->rate * probes->dilation <= LONGEST;
}

/* Marks the test's links, unless one is marked already. Acknowledgements need the other way. */
static bool take_links(const lb_rate_test *test, bool *taken)
{
    for (int marking = false; marking <= true; marking++) {
        for (const lb_flow_test *flow = test->flows; flow < test->flows + test->count; flow++) {
            for (size_t i = 0; i < flow->way.count; i++) {
                if (taken[flow->way.ways[i] / 2] && !marking)
                    return false;
                taken[flow->way.ways[i] / 2] = marking;
            }
        }
    }
    return true;
}

static void make_round(const lb_probes *probes, lb_rate_test *tests, size_t count, lb_suite *suite)
{
    bool *taken = lb_calloc(probes->topology->link_count, sizeof *taken);
    bool *chosen = lb_calloc(count, sizeof *chosen);
    lb_flow_test *flows = NULL;
    size_t flow_count = 0;
    for (size_t i = 0; i < count; i++) {
        chosen[i] = tests[i].flows && take_links(&tests[i], taken);
        for (size_t k = 0; chosen[i] && k < tests[i].count; k++) {
            flows = lb_grown(flows, flow_count, sizeof *flows);
            flows[flow_count++] = tests[i].flows[k];
        }
    }
    lb_probes_transfer(probes, flows, flow_count);
    for (size_t i = 0, place = 0; i < count; i++) {
        if (!chosen[i])
            continue;
        for (size_t k = 0; k < tests[i].count; k++)
            tests[i].flows[k] = flows[place++];
        judge(probes, &tests[i], suite);
        free(tests[i].flows);
        tests[i].flows = NULL;
    }
    free(flows);
    free(chosen);
    free(taken);
}

void lb_check_rate_tests(const lb_probes *probes, lb_rate_test *tests, size_t count,
                         lb_suite *suite)
{
    for (lb_rate_test *test = tests; test < tests + count; test++) {
        if (size_flows(probes, test))
            continue;
        lb_suite_note(suite, LB_SKIPPED, test->name, "",
                      "a measurement would take over %g s or %g MiB", LONGEST,
                      MOST_BYTES / 1024 / 1024);
        free(test->flows);
        test->flows = NULL;
    }
    for (size_t i = 0; i < count; i++)
        if (tests[i].flows)
            make_round(probes, tests + i, count - i, suite);
}

/* What the other links of a way can still add, if it has the step; or else 0. */
static double room_on(const lb_journey *way, uint32_t step, const double *left)
{
    double room = INFINITY;
    bool passes = false;
    for (size_t i = 0; i < way->count; i++) {
        passes |= way->ways[i] == step;
        room = MIN(room, left[way->ways[i]]);
    }
    return passes ? room : 0;
}

/* Adds flows, the nearest first. Returns the rate that they offer to the step. */
static double fill(const lb_topology *topology, uint32_t step, lb_rate_test *test)
{
    double *left = lb_calloc(2 * topology->link_count, sizeof *left);
    for (size_t i = 0; i < topology->link_count; i++) {
        double rate = (double)topology->links[i].wire.rate;
        left[2 * i] = left[2 * i + 1] = rate > 0 ? rate : INFINITY;
    }
    left[step] = OFFERED * test->rate;
    uint32_t hosts = topology->host_count;
    for (uint32_t pair = hosts; pair < hosts * hosts && left[step] > 0; pair++) {
        uint32_t distance = (pair / hosts + 1) / 2;
        uint32_t from = pair % hosts;
        uint32_t to = (from + (pair / hosts % 2 ? distance : hosts - distance)) % hosts;
        lb_flow_test flow = lb_flow_between(topology, from, to);
        double room = room_on(&flow.way, step, left);
        if (room < 1)
            continue;
        for (size_t i = 0; i < flow.way.count; i++)
            left[flow.way.ways[i]] -= room;
        flow.bytes = (uint64_t)room;
        test->flows = lb_grown(test->flows, test->count, sizeof flow);
        test->flows[test->count++] = flow;
    }
    double offered = OFFERED * test->rate - left[step];
    free(left);
    return offered;
}

/* Beside a tree, a direct link is its own shortest path. */
static double fill_direct(const lb_topology *topology, uint32_t step, lb_rate_test *test)
{
    uint32_t from = lb_way_end(topology, step)->node;
    uint32_t to = lb_way_end(topology, step ^ 1)->node;
    test->flows = lb_malloc(sizeof *test->flows);
    *test->flows = lb_flow_direct(topology, from, to);
    test->flows[test->count++].bytes = 1;
    return test->rate;
}

void lb_check_rates(const lb_probes *probes, lb_suite *suite)
{
    const lb_topology *topology = probes->topology;
    lb_rate_test *tests = lb_calloc(2 * topology->link_count, sizeof *tests);
    size_t count = 0;
    lb_suite_group(suite, "rates");
    for (uint32_t step = 0; step < 2 * topology->link_count; step++) {
        const lb_link *link = &topology->links[step / 2];
        lb_rate_test test = {.rate = (double)link->wire.rate};
        snprintf(test.name, sizeof test.name, "%s, towards %s", link->name,
                 topology->nodes[lb_way_end(topology, step ^ 1)->node].name);
        if (link->wire.rate == LB_RATE_UNLIMITED || link->kind > LB_LINK_DIRECT)
            continue;
        if ((step / 2 < topology->tree_link_count ? fill : fill_direct)(topology, step, &test) >=
            test.rate) {
            tests[count++] = test;
            continue;
        }
        lb_suite_note(suite, LB_SKIPPED, test.name, "",
                      "the routes cannot bring enough to fill it");
        free(test.flows);
    }
    lb_check_rate_tests(probes, tests, count, suite);
    free(tests);
}
