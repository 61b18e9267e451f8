/* The AWG ring: its hosts are in the order that the controller reports. A signal counts the boards
 * that it passes, so one from a ring's first host tells the place of each other host. */
#include <stdlib.h>
#include <string.h>

#include "common/text.h"
#include "testbed/check/groups.h"

/* A signal that is lost is sent again from further on, and counts too few hops. So several are
 * sent, and one with the right count is enough. */
#define SIGNALS 8
#define MAX_LAPS 1000 /* that they may take */

/* The part that is used here of the controller's reply to "awg". */
typedef struct {
    char *name, *state;
} ring_member;

typedef struct {
    json_t *rings; /* lists of hosts' names */
    ring_member *hosts;
    size_t host_count;
} tuning;

static const lb_record_type member_type =
    LB_RECORD_TYPE(ring_member, LB_FIELD(ring_member, name), LB_FIELD(ring_member, state));
static const lb_record_type tuning_type =
    LB_RECORD_TYPE(tuning, LB_FIELD(tuning, rings),
                   LB_LIST_FIELD(tuning, hosts, host_count, .type = &member_type));

static bool host_at(const lb_topology *topology, const json_t *ring, size_t place, uint32_t *host,
                    lb_error *error)
{
    const char *name = json_string_value(json_array_get(ring, place));
    return lb_topology_host(topology, name ? name : "", host, error);
}

static bool send_signals(const lb_probes *probes, uint32_t from, uint32_t to,
                         lb_listen_reply *heard, lb_error *error)
{
    const lb_awg *model = &probes->topology->awg.model;
    lb_time lap = lb_awg_lap(model, probes->topology->host_count, LB_AWG_MIN_FRAME) + model->access;
    lb_signal_request signals = {to, probes->all[to].hello.board_port, SIGNALS};
    lb_listen_request listen = {SIGNALS, (lb_time)(LB_PROBE_TIMEOUT * LB_SECOND) + MAX_LAPS * lap};
    return lb_probes_call(probes, from, &lb_probe_signal, &signals, NULL, error) &&
           lb_probes_call(probes, to, &lb_probe_listen, &listen, heard, error);
}

/* Returns whether signals get there at all. */
static bool check_place(const lb_probes *probes, const json_t *ring, size_t place, lb_suite *suite)
{
    lb_error error;
    uint32_t from = 0;
    uint32_t to = 0;
    lb_listen_reply heard = {0};
    bool asked = host_at(probes->topology, ring, 0, &from, &error) &&
                 host_at(probes->topology, ring, place, &to, &error) &&
                 send_signals(probes, from, to, &heard, &error);
    size_t hops = 0;
    for (size_t i = 0; i < heard.count && hops != place; i++)
        hops = (size_t)heard.hops[i] + 1;
    lb_text name = lb_sprintf("h%u to h%u", from, to);
    lb_text expected = lb_sprintf("%zu hop%s", place, place == 1 ? "" : "s");
    if (hops)
        lb_suite_add(suite, lb_passed_if(hops == place), name.text, expected.text, "%zu", hops);
    else
        lb_suite_add(suite, LB_FAILED, name.text, expected.text, "%s",
                     asked ? "no signal arrived" : error.text);
    lb_record_clear(lb_probe_listen.reply, &heard);
    return hops > 0;
}

/* A file's ring has all hosts, in order. */
static void check_tuning(const lb_topology *topology, const json_t *rings, lb_suite *suite)
{
    json_t *all = json_array();
    for (uint32_t host = 0; host < topology->host_count; host++)
        json_array_append_new(all, json_string(topology->nodes[host].name));
    char *seen = json_dumps(rings, 0);
    if (seen && !json_equal(json_array_get(rings, 0), all))
        lb_suite_add(suite, LB_FAILED, "the tuning", "one ring of all hosts, in order", "%s", seen);
    free(seen);
    json_decref(all);
}

static void run(lb_probes *probes, lb_suite *suite)
{
    lb_error error;
    tuning now = {0};
    lb_suite_group(suite, "ring order");
    if (!lb_probes_ask_controller(probes, json_pack("{ss}", "op", "awg"), &tuning_type, &now,
                                  &error)) {
        lb_suite_add(suite, LB_FAILED, "the controller", "an answer", "%s", error.text);
        return;
    }
    check_tuning(probes->topology, now.rings, suite);
    for (const ring_member *host = now.hosts; host < now.hosts + now.host_count; host++)
        if (strcmp(host->state, "in") != 0 && strcmp(host->state, "out") != 0)
            lb_suite_add(suite, LB_FAILED, host->name, "in its ring", "%s", host->state);
    for (size_t i = 0; i < json_array_size(now.rings); i++) {
        const json_t *ring = json_array_get(now.rings, i);
        for (size_t place = 1; place < json_array_size(ring); place++)
            if (!check_place(probes, ring, place, suite))
                break;
    }
    lb_record_clear(&tuning_type, &now);
}

static bool applies(const lb_topology *topology)
{
    return lb_topology_has_links(topology, LB_LINK_AWG);
}

const lb_network_checks lb_awg_checks = {.applies = applies, .run = run};
