/* ECMP: many connections between two hosts use every link of their shortest paths. */
#include <stdlib.h>

#include "common/memory.h"
#include "common/text.h"
#include "testbed/check/groups.h"
#include "topologies/model/routing.h"

#define MAX_PATHS 16 /* of the pair, so that few connections are enough */
#define CONNECTIONS_A_ROUND 32
#define MAX_ROUNDS 128 /* Paths are not equally likely, so it takes thousands to be sure. */

/* The part that is used here of the controller's reply to "counters". */
typedef struct {
    uint64_t bytes;
} link_count;

typedef struct {
    link_count *links;
    size_t count;
} link_counts;

static const lb_record_type link_type = LB_RECORD_TYPE(link_count, LB_FIELD(link_count, bytes));
static const lb_record_type counts_type =
    LB_RECORD_TYPE(link_counts, LB_LIST_FIELD(link_counts, links, count, .type = &link_type));

static bool applies(const lb_topology *topology)
{
    return topology->is_ecmp && !topology->is_tree;
}

/* The pair with h0 that has the most paths within the limit. Its `b` is 0 if none has several. */
static lb_host_pair choose_pair(const lb_topology *topology)
{
    bool *used = lb_calloc(topology->link_count, sizeof *used);
    lb_host_pair best = {0, 0};
    double most = 1;
    for (uint32_t to = 1; to < topology->host_count; to++) {
        double paths = lb_routing_count_paths(topology, (lb_host_pair){0, to}, used);
        best.b = paths > most && paths <= MAX_PATHS ? to : best.b;
        most = best.b == to ? paths : most;
    }
    free(used);
    return best;
}

static bool read_counts(const lb_probes *probes, link_counts *counts, lb_error *error)
{
    lb_record_clear(&counts_type, counts);
    *counts = (link_counts){0};
    return lb_probes_ask_controller(probes, json_pack("{ss}", "op", "counters"), &counts_type,
                                    counts, error);
}

/* The first wanted link that has carried nothing, or the number of links. */
static size_t find_idle(const bool *wanted, const link_counts *before, const link_counts *after)
{
    size_t link = 0;
    while (link < after->count &&
           (!wanted[link] || after->links[link].bytes > before->links[link].bytes))
        link++;
    return link;
}

static bool connect_many(const lb_probes *probes, lb_host_pair pair, lb_error *error)
{
    lb_tcp_transfer *transfers = lb_calloc(CONNECTIONS_A_ROUND, sizeof *transfers);
    for (size_t i = 0; i < CONNECTIONS_A_ROUND; i++)
        transfers[i] =
            (lb_tcp_transfer){.route = lb_probe_route_between(probes->topology, pair.a, pair.b),
                              .bytes = probes->topology->mtu};
    lb_probes_transfer(probes, transfers, CONNECTIONS_A_ROUND);
    bool arrived = true;
    for (size_t i = 0; i < CONNECTIONS_A_ROUND && arrived; i++)
        arrived = !transfers[i].result.error[0] || lb_fail(error, "%s", transfers[i].result.error);
    free(transfers);
    return arrived;
}

static bool uses_all(const lb_probes *probes, lb_host_pair pair, const bool *wanted,
                     lb_error *error)
{
    const lb_topology *topology = probes->topology;
    link_counts before = {0};
    link_counts after = {0};
    bool works = read_counts(probes, &before, error);
    size_t idle = 0;
    for (int round = 0; works && round < MAX_ROUNDS && idle < topology->link_count; round++)
        if ((works = connect_many(probes, pair, error) && read_counts(probes, &after, error)))
            idle = find_idle(wanted, &before, &after);
    lb_record_clear(&counts_type, &before);
    lb_record_clear(&counts_type, &after);
    return works && (idle >= topology->link_count ||
                     lb_fail(error, "%s carried none", topology->links[idle].name));
}

static void run(lb_probes *probes, lb_suite *suite)
{
    const lb_topology *topology = probes->topology;
    lb_host_pair pair = choose_pair(topology);
    lb_suite_group(suite, "ecmp");
    if (!pair.b) {
        lb_suite_add(suite, LB_SKIPPED, "spreading", "",
                     "no host has from 2 to %d shortest paths from h0", MAX_PATHS);
        return;
    }
    bool *wanted = lb_calloc(topology->link_count, sizeof *wanted);
    lb_text expected = lb_sprintf("connections on the links of all %.0f paths",
                                  lb_routing_count_paths(topology, pair, wanted));
    lb_error error;
    bool passed = uses_all(probes, pair, wanted, &error);
    lb_suite_add(suite, lb_passed_if(passed), lb_sprintf("h%u to h%u", pair.a, pair.b).text,
                 expected.text, "%s", passed ? "each carried some" : error.text);
    free(wanted);
}

const lb_network_checks lb_ecmp_checks = {.applies = applies, .run = run};
