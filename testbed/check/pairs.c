/* Tests the user's expectations about pairs of hosts. Rates and delays are measured over TCP, as a
 * program would meet them. Paths are asked of the controller. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/files.h"
#include "common/memory.h"
#include "common/text.h"
#include "testbed/check/groups.h"
#include "testbed/check/switched.h"
#include "topologies/model/attachment.h"
#include "topologies/model/routing.h"

#define DEFAULT_SIZE (1024 * 1024) /* as for `explain` */
#define ECHOES 9

/* A transfer for a rate has at least so many frames and round trips. Where TCP has losses to get
 * over, it also lasts so many seconds. */
#define MIN_FRAMES 256
#define MIN_ROUND_TRIPS 30
#define MIN_LOSSY_SECONDS 1
#define MAX_BYTES (256.0 * 1024 * 1024)

/* The part that is used here of the controller's reply to "explain". */
typedef struct {
    char *to;
} explained_hop;

typedef struct {
    explained_hop *hops;
    size_t count;
} explained_path;

typedef struct {
    explained_path *paths;
    size_t count;
} explanation;

static const lb_record_type hop_type = LB_RECORD_TYPE(explained_hop, LB_FIELD(explained_hop, to));
static const lb_record_type path_type =
    LB_RECORD_TYPE(explained_path, LB_LIST_FIELD(explained_path, hops, count, .type = &hop_type));
static const lb_record_type explanation_type = LB_RECORD_TYPE(
    explanation, LB_LIST_FIELD(explanation, paths, count, .key = "ways", .type = &path_type));

static lb_text name_of(const lb_pair_expectation *pair, const char *what)
{
    return lb_sprintf("%s: %s from h%u to h%u", pair->name, what, pair->from, pair->to);
}

static bool run_transfer(const lb_probes *probes, lb_tcp_transfer *transfer, const char *name,
                         lb_suite *suite)
{
    lb_probes_transfer(probes, transfer, 1);
    const char *error = transfer->result.error;
    if (*error)
        lb_suite_add(suite, LB_FAILED, name, "a transfer over TCP", "%s", error);
    return !*error;
}

static void check_rate(const lb_probes *probes, const lb_pair_expectation *pair, lb_suite *suite)
{
    const lb_topology *topology = probes->topology;
    lb_text name = name_of(pair, "rate");
    lb_tcp_transfer transfer = {.route = lb_probe_route_between(topology, pair->from, pair->to)};
    lb_route_cost cost = lb_route_cost_of(topology, &transfer.route.hops);
    bool may_lose = lb_route_is_random(cost) || cost.queue < LB_DEFAULT_QUEUE;
    double seconds = MAX(may_lose ? MIN_LOSSY_SECONDS : 0, MIN_ROUND_TRIPS * 2 * cost.delay);
    double bytes = seconds > 0 ? MIN(cost.rate / 8 * seconds, MAX_BYTES) : 0;
    transfer.bytes = (uint64_t)MAX(bytes, MIN_FRAMES * topology->mtu);
    if (run_transfer(probes, &transfer, name.text, suite))
        lb_suite_compare(suite, name.text, pair->rate,
                         lb_tcp_bits(topology, transfer.result.late_bytes) /
                             ((double)transfer.result.late_time / LB_SECOND),
                         lb_rounded_rate);
}

static void check_delay(const lb_probes *probes, const lb_pair_expectation *pair, lb_suite *suite)
{
    lb_text name = name_of(pair, "delay");
    lb_tcp_transfer transfer = {
        .route = lb_probe_route_between(probes->topology, pair->from, pair->to), .echoes = ECHOES};
    if (run_transfer(probes, &transfer, name.text, suite))
        lb_suite_compare(suite, name.text, pair->delay,
                         (double)transfer.result.round_trip / LB_SECOND / 2, lb_rounded_time);
}

/* Paths are compared as text, such as "h0, h1, h2". This clears the names. */
static char *path_text(lb_strv *names)
{
    char *text = lb_strv_join(names->items, ", ");
    lb_strv_clear(names);
    return text;
}

/* With its switches. */
static char *packet_path(const lb_probes *probes, const lb_pair_expectation *pair)
{
    const lb_topology *topology = probes->topology;
    lb_probe_route taken = lb_probe_route_between(topology, pair->from, pair->to);
    lb_error error;
    if (lb_attachment_of(topology)->at_leaves &&
        !lb_probe_route_in_force(probes, (lb_host_pair){pair->from, pair->to}, &taken, &error))
        return lb_strdup(error.text);
    lb_packet_route route = taken.hops;
    lb_strv names = {0};
    for (size_t i = 0; i < route.count; i++)
        lb_strv_add(
            &names, "%s",
            topology->nodes[lb_directed_link_source(topology, route.directed_links[i])->node].name);
    lb_strv_add(&names, "%s", topology->nodes[pair->to].name);
    return path_text(&names);
}

/* Where a plan splits the bytes over several paths, this gives the wanted one if it is among them.
 * If the controller cannot say, it gives the error. */
static char *planned_path(const lb_probes *probes, const lb_pair_expectation *pair,
                          const char *wanted)
{
    const lb_node *nodes = probes->topology->nodes;
    uint64_t size =
        pair->has_size ? pair->size : MAX(DEFAULT_SIZE, probes->topology->optical.threshold);
    json_t *request = json_pack("{ss ss ss sI}", "op", "explain", "from", nodes[pair->from].name,
                                "to", nodes[pair->to].name, "size", (json_int_t)size);
    lb_error error;
    explanation answer = {0};
    if (!lb_probes_ask_controller(probes, request, &explanation_type, &answer, &error))
        return lb_strdup(error.text);
    char *text = NULL;
    for (size_t i = 0; i < answer.count && !(text && strcmp(text, wanted) == 0); i++) {
        lb_strv names = {0};
        lb_strv_add(&names, "%s", nodes[pair->from].name);
        for (size_t k = 0; k < answer.paths[i].count; k++)
            lb_strv_add(&names, "%s", answer.paths[i].hops[k].to);
        free(text);
        text = path_text(&names);
    }
    lb_record_clear(&explanation_type, &answer);
    return text ? text : lb_strdup("no path");
}

static bool is_equal_path(const lb_topology *topology, const lb_pair_expectation *pair)
{
    const uint32_t *nodes = pair->path.nodes;
    for (size_t i = 0; i + 1 < pair->path.count; i++) {
        bool is_host = nodes[i] < topology->host_count;
        uint32_t hop =
            is_host ? lb_topology_next_hop(topology, nodes[i], pair->to)
                    : lb_routing_equal_hop(topology, nodes[i], pair->to, LB_NO_DIRECTED_LINK);
        while (hop != LB_NO_DIRECTED_LINK &&
               lb_directed_link_source(topology, hop ^ 1)->node != nodes[i + 1])
            hop = is_host ? LB_NO_DIRECTED_LINK
                          : lb_routing_equal_hop(topology, nodes[i], pair->to, hop);
        if (hop == LB_NO_DIRECTED_LINK)
            return false;
    }
    return nodes[0] == pair->from && nodes[pair->path.count - 1] == pair->to;
}

static void check_path(const lb_probes *probes, const lb_pair_expectation *pair, lb_suite *suite)
{
    const lb_topology *topology = probes->topology;
    lb_strv names = {0};
    bool has_switch = false;
    for (size_t i = 0; i < pair->path.count; i++) {
        has_switch |= pair->path.nodes[i] >= topology->host_count;
        lb_strv_add(&names, "%s", topology->nodes[pair->path.nodes[i]].name);
    }
    char *wanted = path_text(&names);
    char *seen = !has_switch ? planned_path(probes, pair, wanted)
                 : topology->is_ecmp && is_equal_path(topology, pair) ? lb_strdup(wanted)
                                                                      : packet_path(probes, pair);
    lb_suite_add(suite, lb_passed_if(strcmp(seen, wanted) == 0), name_of(pair, "path").text, wanted,
                 "%s", seen);
    free(wanted);
    free(seen);
}

static void run(lb_probes *probes, lb_suite *suite)
{
    const lb_expectations *expectations = probes->topology->expectations;
    lb_suite_group(suite, "pairs");
    for (size_t i = 0; i < expectations->pair_count; i++) {
        const lb_pair_expectation *pair = &expectations->pairs[i];
        if (pair->has_rate)
            check_rate(probes, pair, suite);
        if (pair->has_delay)
            check_delay(probes, pair, suite);
        if (pair->has_path)
            check_path(probes, pair, suite);
    }
}

const lb_network_checks lb_pair_checks = {.run = run};
