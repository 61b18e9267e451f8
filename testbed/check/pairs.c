/* The user's expectations about a pair of hosts. */
#include <stdlib.h>
#include <sys/param.h>

#include "common/suggest.h"
#include "testbed/check/groups.h"

#define DEFAULT_SIZE (1024 * 1024) /* as for `explain` */
#define ECHOES 9
#define MIN_FRAMES 256  /* of a transfer: four of the longest trains */
#define ROUND_TRIPS 30  /* likewise */
#define ROUGH_SECONDS 1 /* likewise, where TCP has losses to get over */
#define MAX_BYTES (256.0 * 1024 * 1024)

static lb_path name_of(const json_t *expectation, const char *what)
{
    return lb_path_of("%s: %s from %s to %s", lb_json_text(expectation, "name"), what,
                      lb_json_text(expectation, "from"), lb_json_text(expectation, "to"));
}

static bool run_transfer(const lb_probes *probes, lb_tcp_transfer *transfer, const char *name, lb_suite *suite)
{
    lb_probes_transfer(probes, transfer, 1);
    if (transfer->error[0])
        lb_suite_add(suite, LB_FAILED, name, "a transfer over TCP", "%s", transfer->error);
    return !transfer->error[0];
}

/* Over the second half of a transfer. */
static void check_rate(const lb_probes *probes, const json_t *expectation, lb_tcp_transfer transfer,
                       lb_suite *suite)
{
    lb_path name = name_of(expectation, "rate");
    lb_route_cost cost = lb_route_cost_of(probes->topology, &transfer.route.hops);
    bool is_rough = lb_route_is_random(cost) || cost.queue < LB_DEFAULT_QUEUE;
    double seconds = MAX(is_rough ? ROUGH_SECONDS : 0, ROUND_TRIPS * 2 * cost.delay);
    double bytes = seconds > 0 ? MIN(cost.rate / 8 * seconds, MAX_BYTES) : 0;
    transfer.bytes = (uint64_t)MAX(bytes, MIN_FRAMES * probes->topology->mtu);
    if (run_transfer(probes, &transfer, name.text, suite))
        lb_suite_compare(suite, name.text, json_object_get(expectation, "rate"),
                         lb_tcp_bits(probes->topology, (uint64_t)transfer.late_bytes) /
                             transfer.late_seconds,
                         lb_rounded_rate);
}

static void check_delay(const lb_probes *probes, const json_t *expectation, lb_tcp_transfer transfer,
                        lb_suite *suite)
{
    lb_path name = name_of(expectation, "delay");
    transfer.echoes = ECHOES;
    if (run_transfer(probes, &transfer, name.text, suite))
        lb_suite_compare(suite, name.text, json_object_get(expectation, "delay"),
                         transfer.round_trip / 2, lb_rounded_time);
}

static char *joined(const json_t *hosts)
{
    lb_strv names = lb_strv_from_json(hosts);
    char *text = lb_strv_join(names.items, ", ");
    lb_strv_clear(&names);
    return text;
}

static bool names_a_switch(const lb_topology *topology, const json_t *path)
{
    bool found = false;
    for (size_t i = 0; i < json_array_size(path); i++)
        found |= !lb_topology_host(topology, json_string_value(json_array_get(path, i)),
                                   &(uint32_t){0}, &(lb_error){0});
    return found;
}

static void compare_paths(const json_t *expectation, json_t *seen, lb_suite *suite)
{
    const json_t *wanted = json_object_get(expectation, "path");
    char *texts[] = {joined(wanted), joined(seen)};
    lb_suite_add(suite, lb_outcome_of(json_equal(seen, wanted)), name_of(expectation, "path").text,
                  texts[0], "%s", texts[1]);
    free(texts[0]);
    free(texts[1]);
    json_decref(seen);
}

static void check_route(const lb_topology *topology, const json_t *expectation,
                        const lb_probe_route *route, lb_suite *suite)
{
    json_t *nodes = json_pack("[s]", topology->nodes[route->from].name);
    for (size_t i = 0; i < route->hops.count; i++)
        json_array_append_new(
            nodes,
            json_string(
                topology->nodes[lb_directed_link_source(topology, route->hops.ways[i] ^ 1)->node]
                    .name));
    compare_paths(expectation, nodes, suite);
}

/* Where a plan splits the bytes, any of its ways will do. */
static void check_path(const lb_probes *probes, const json_t *expectation, lb_suite *suite)
{
    lb_error error;
    const json_t *size = json_object_get(expectation, "size");
    const json_t *wanted = json_object_get(expectation, "path");
    json_t *answer = lb_cluster_control(
        probes->cluster,
        json_pack("{ss sO sO sI}", "op", "explain", "from", json_object_get(expectation, "from"),
                  "to", json_object_get(expectation, "to"), "size",
                  size ? (json_int_t)json_number_value(size)
                       : (json_int_t)MAX(DEFAULT_SIZE, probes->topology->optical.threshold)),
        LB_NEVER, &error);
    json_t *hosts = json_array();
    const json_t *ways = json_object_get(answer, "ways");
    for (size_t i = 0; i < json_array_size(ways) && !(i && json_equal(hosts, wanted)); i++) {
        const json_t *hops = json_object_get(json_array_get(ways, i), "hops");
        json_array_clear(hosts);
        json_array_append(hosts, json_object_get(expectation, "from"));
        for (size_t k = 0; k < json_array_size(hops); k++)
            json_array_append(hosts, json_object_get(json_array_get(hops, k), "to"));
    }
    if (!answer)
        json_array_append_new(hosts, json_string(LB_SHOWN_PATH(error.text)));
    compare_paths(expectation, hosts, suite);
    json_decref(answer);
}

void lb_check_pair(const lb_probes *probes, const json_t *expectation, lb_suite *suite)
{
    uint32_t from = 0;
    uint32_t to = 0;
    lb_topology_host(probes->topology, lb_json_text(expectation, "from"), &from, &(lb_error){0});
    lb_topology_host(probes->topology, lb_json_text(expectation, "to"), &to, &(lb_error){0});
    lb_tcp_transfer transfer = {.route = lb_probe_route_between(probes->topology, from, to)};
    if (json_object_get(expectation, "rate"))
        check_rate(probes, expectation, transfer, suite);
    if (json_object_get(expectation, "delay"))
        check_delay(probes, expectation, transfer, suite);
    if (names_a_switch(probes->topology, json_object_get(expectation, "path")))
        check_route(probes->topology, expectation, &transfer.route, suite);
    else if (json_object_get(expectation, "path"))
        check_path(probes, expectation, suite);
}
