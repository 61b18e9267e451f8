/* The rings' order, by the number of boards that a signal from each ring's first host has passed.
 */
#include <stdlib.h>
#include <string.h>

#include "testbed/check/groups.h"

#define SIGNALS 8 /* for one that is lost and sent again has not come all the way */
#define LAPS 1000 /* that it may take */

static json_t *hops_between(const lb_probes *probes, uint32_t from, uint32_t to, lb_error *error)
{
    const lb_awg *model = &probes->topology->awg.model;
    double lap = (double)(lb_awg_lap(model, probes->topology->host_count, LB_AWG_MIN_FRAME) +
                          model->access) /
                 LB_SECOND;
    json_t *sent = lb_probes_call(
        probes, from,
        json_pack("{ss si sO si}", "op", "signal", "host", (int)to, "port",
                  json_object_get(probes->all[to].hello, "board_port"), "count", SIGNALS),
        error);
    json_decref(sent);
    return sent ? lb_probes_call(probes, to,
                                 json_pack("{ss si sf}", "op", "listen", "count", SIGNALS,
                                           "patience", LB_PROBE_TIMEOUT + LAPS * lap),
                                 error)
                : NULL;
}

/* Returns whether signals get there at all. */
static bool check_place(const lb_probes *probes, const json_t *ring, size_t place, lb_suite *suite)
{
    lb_error error;
    uint32_t hosts[2] = {0, 0};
    for (size_t i = 0; i < 2; i++)
        lb_topology_host(probes->topology, json_string_value(json_array_get(ring, i * place)),
                         &hosts[i], &error);
    json_t *reply = hops_between(probes, hosts[0], hosts[1], &error);
    const json_t *hops = json_object_get(reply, "hops");
    long long seen = 0;
    for (size_t i = 0; i < json_array_size(hops) && seen != (long long)place; i++)
        seen = json_integer_value(json_array_get(hops, i)) + 1;
    lb_path name = lb_path_of("h%u to h%u", hosts[0], hosts[1]);
    lb_path expected = lb_path_of("%zu hop%s", place, place == 1 ? "" : "s");
    if (seen)
        lb_suite_add(suite, lb_outcome_of(seen == (long long)place), name.text, expected.text,
                      "%lld", seen);
    else
        lb_suite_add(suite, LB_FAILED, name.text, expected.text, "%s",
                      reply ? "no signal arrived" : error.text);
    json_decref(reply);
    return seen;
}

/* A file's ring has all hosts, in order. */
static void check_tuning(const lb_topology *topology, const json_t *rings, lb_suite *suite)
{
    json_t *all = json_array();
    for (uint32_t host = 0; host < topology->host_count; host++)
        json_array_append_new(all, json_string(topology->nodes[host].name));
    char *seen = json_dumps(rings, 0);
    if (seen && !json_equal(json_array_get(rings, 0), all))
        lb_suite_add(suite, LB_FAILED, "the tuning", "one ring of all hosts, in order", "%s",
                      seen);
    free(seen);
    json_decref(all);
}

void lb_check_rings(const lb_probes *probes, lb_suite *suite)
{
    lb_error error;
    size_t index = 0;
    const json_t *one = NULL;
    lb_suite_group(suite, "ring order");
    json_t *tuning =
        lb_cluster_control(probes->cluster, json_pack("{ss}", "op", "awg"), LB_NEVER, &error);
    if (!tuning)
        lb_suite_add(suite, LB_FAILED, "the controller", "an answer", "%s", error.text);
    check_tuning(probes->topology, json_object_get(tuning, "rings"), suite);
    json_array_foreach (json_object_get(tuning, "hosts"), index, one) {
        const char *state = lb_json_text(one, "state");
        if (strcmp(state, "in") != 0 && strcmp(state, "out") != 0)
            lb_suite_add(suite, LB_FAILED, lb_json_text(one, "name"), "in its ring", "%s", state);
    }
    json_array_foreach (json_object_get(tuning, "rings"), index, one)
        for (size_t place = 1;
             place < json_array_size(one) && check_place(probes, one, place, suite);)
            place++;
    json_decref(tuning);
}
