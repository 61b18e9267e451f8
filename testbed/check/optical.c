/* Circuits: what a port sends reaches the other end of its circuit, at its rate, and nothing else.
 */
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "testbed/check/groups.h"

#define MIN_SIZE 32
#define SIZES 479
#define ROUNDING 1e-9 /* seconds */

typedef struct {
    lb_probes *probes;
    lb_suite *suite;
    size_t ports;       /* of all hosts, numbered host by host */
    uint32_t *partners; /* by port: the other end of its circuit, or LB_NO_NODE */
    lb_error error;
} survey;

static json_t *control(survey *self, json_t *request)
{
    return lb_cluster_control(self->probes->cluster, request, LB_NEVER, &self->error);
}

static const lb_link *link_of(const survey *self, size_t port)
{
    return &self->probes->topology->links[self->probes->topology->tree_link_count + port];
}

static uint32_t port_at(survey *self, const json_t *circuit, size_t end)
{
    uint32_t host = 0;
    lb_topology_host(self->probes->topology,
                     json_string_value(json_array_get(json_object_get(circuit, "hosts"), end)),
                     &host, &self->error);
    return host * self->probes->topology->optical.ports +
           (uint32_t)json_integer_value(json_array_get(json_object_get(circuit, "ports"), end));
}

/* Returns how many there are, or -1. */
static long list_circuits(survey *self)
{
    json_t *reply = control(self, json_pack("{ss}", "op", "circuit-list"));
    const json_t *circuits = json_object_get(reply, "circuits");
    for (size_t port = 0; port < self->ports; port++)
        self->partners[port] = LB_NO_NODE;
    for (size_t i = 0; i < 2 * json_array_size(circuits); i++)
        self->partners[port_at(self, json_array_get(circuits, i / 2), i % 2)] =
            port_at(self, json_array_get(circuits, i / 2), 1 - i % 2);
    long count = reply ? (long)json_array_size(circuits) : -1;
    json_decref(reply);
    return count;
}

static void check_standing(const survey *self)
{
    const lb_optical *optical = &self->probes->topology->optical;
    for (const lb_host_pair *pair = optical->connect;
         pair < optical->connect + optical->connect_count; pair++) {
        bool there = false;
        for (size_t i = 0; i < optical->ports; i++) {
            uint32_t partner = self->partners[(size_t)pair->a * optical->ports + i];
            there |= partner != LB_NO_NODE && partner / optical->ports == pair->b;
        }
        if (!there)
            lb_suite_add(self->suite, LB_FAILED, lb_path_of("h%u and h%u", pair->a, pair->b).text,
                          "a circuit, as 'connect' says", "none");
    }
}

/* The size tells who sent it. */
static long long shout_size(size_t port)
{
    return MIN_SIZE + (long long)(port % SIZES);
}

static long long growth(const survey *self, const json_t *before, const json_t *after, size_t port,
                        size_t direction)
{
    long long bytes[2];
    for (size_t i = 0; i < 2; i++) {
        const json_t *link = json_array_get(json_object_get(i ? after : before, "links"),
                                            self->probes->topology->tree_link_count + port);
        bytes[i] = lb_json_integer(json_array_get(json_object_get(link, "directions"), direction),
                                   "bytes");
    }
    return bytes[1] - bytes[0];
}

static long long due_at(const survey *self, size_t port)
{
    return self->partners[port] == LB_NO_NODE
               ? 0
               : shout_size(self->partners[port]) + LB_DATAGRAM_HEADERS;
}

/* The counters, once the largest has had the time to cross two links. */
static json_t *await_shouts(survey *self)
{
    lb_probe_route route =
        lb_probe_route_optical(self->probes->topology, link_of(self, 0), link_of(self, 0));
    lb_route_cost cost = lb_route_cost_of(self->probes->topology, &route.hops);
    double seconds = lb_route_latency(cost, MIN_SIZE + SIZES + LB_DATAGRAM_HEADERS) + cost.jitter;
    return lb_probes_pause(self->probes, seconds, &self->error)
               ? control(self, json_pack("{ss}", "op", "counters"))
               : NULL;
}

static void judge_port(survey *self, size_t port, long long sent, long long heard)
{
    bool lossy = self->probes->topology->optical.wire.loss > 0;
    long long due = due_at(self, port);
    lb_path expected = due ? lb_path_of("the %lld bytes that %s sent, and no others", due,
                                        link_of(self, self->partners[port])->name)
                           : lb_path_of("nothing, as it has no circuit");
    if (sent == 0 && !lossy)
        lb_suite_add(self->suite, LB_FAILED, link_of(self, port)->name,
                      "that what it sends reaches the switch", "nothing did");
    else
        lb_suite_add(self->suite, lb_outcome_of(heard == due || (lossy && heard == 0)),
                      link_of(self, port)->name, expected.text, "%lld bytes arrived", heard);
}

static bool check_isolation(survey *self)
{
    json_t *before = control(self, json_pack("{ss}", "op", "counters"));
    bool ok = before;
    for (size_t port = 0; port < self->ports && ok; port++) {
        const lb_link_end *end = &link_of(self, port)->lower;
        json_t *reply =
            lb_probes_call(self->probes, end->node,
                           json_pack("{ss sI sI}", "op", "shout", "from", (json_int_t)end->address,
                                     "bytes", shout_size(port)),
                           &self->error);
        ok = reply;
        json_decref(reply);
    }
    json_t *after = ok ? await_shouts(self) : NULL;
    for (size_t port = 0; port < self->ports && after; port++)
        judge_port(self, port, growth(self, before, after, port, 0),
                   growth(self, before, after, port, 1));
    json_decref(before);
    json_decref(after);
    return after;
}

static void check_circuits(survey *self, const char *group, lb_measurement_planner *plan)
{
    const lb_topology *topology = self->probes->topology;
    lb_measurements measurements = {0};
    lb_suite_group(self->suite, group);
    for (size_t port = 0; port < self->ports; port++) {
        if (self->partners[port] == LB_NO_NODE)
            continue;
        const lb_link *from = link_of(self, port);
        const lb_link *to = link_of(self, self->partners[port]);
        lb_probe_route route = lb_probe_route_optical(topology, from, to);
        plan(topology, lb_path_of("%s to %s", from->name, to->name).text, &route, &measurements,
             self->suite);
    }
    lb_measurements_run(self->probes, &measurements, self->suite);
}

/* A request about the first and the last host with a free port, or NULL. */
static json_t *spare_circuit(const survey *self, long circuits)
{
    const lb_topology *topology = self->probes->topology;
    uint32_t ends[2] = {LB_NO_NODE, LB_NO_NODE};
    for (size_t port = 0; port < self->ports; port++)
        if (self->partners[port] == LB_NO_NODE)
            ends[ends[0] != LB_NO_NODE] = link_of(self, port)->lower.node;
    if (circuits >= (long)topology->optical.circuits || ends[1] == LB_NO_NODE || ends[0] == ends[1])
        return NULL;
    return json_pack("{ss ss ss}", "op", "circuit-add", "a", topology->nodes[ends[0]].name, "b",
                     topology->nodes[ends[1]].name);
}

static bool ask(survey *self, json_t *request)
{
    json_t *reply = control(self, json_incref(request));
    json_decref(reply);
    return reply;
}

/* A probe asks for it, since only a host can tell how long that takes. */
static bool check_set_up(survey *self, json_t *request)
{
    json_t *reply = lb_probes_call(
        self->probes, 0, json_pack("{ss sO}", "op", "control", "request", request), &self->error);
    double setup = (double)self->probes->topology->optical.setup / LB_SECOND;
    json_t *range = json_pack("[ff]", setup, setup + ROUNDING);
    lb_path name = lb_path_of("%s and %s", lb_json_text(request, "a"), lb_json_text(request, "b"));
    if (reply)
        lb_suite_compare(self->suite, name.text, range,
                         json_number_value(json_object_get(reply, "seconds")), lb_rounded_time);
    json_decref(range);
    json_decref(reply);
    return reply;
}

void lb_check_optical(lb_probes *probes, lb_suite *suite)
{
    survey self = {probes, suite,
                   .ports = (size_t)probes->topology->host_count * probes->topology->optical.ports};
    self.partners = lb_calloc(self.ports, sizeof *self.partners);
    lb_suite_group(suite, "circuits' set-up");
    long circuits = list_circuits(&self);
    if (circuits >= 0 && strcmp(lb_json_text(probes->cluster->description, "plan"), "static") == 0)
        check_standing(&self);
    json_t *spare = circuits >= 0 ? spare_circuit(&self, circuits) : NULL;
    bool added = spare && check_set_up(&self, spare);
    lb_suite_group(suite, "optical isolation");
    size_t failures = suite->failures;
    bool ok =
        circuits >= 0 && (!spare || added) && list_circuits(&self) >= 0 && check_isolation(&self);
    if (ok && suite->failures == failures) {
        check_circuits(&self, "circuits' delays", lb_plan_delay_measurement);
        if (probes->topology->optical.wire.rate != LB_RATE_UNLIMITED)
            check_circuits(&self, "circuits' rates", lb_plan_rate_measurement);
    }
    if (added &&
        (json_object_set_new(spare, "op", json_string("circuit-del")) || !ask(&self, spare)))
        ok = false;
    if (!ok)
        lb_suite_add(suite, LB_FAILED, "the controller and the probes", "answers", "%s",
                      self.error.text);
    json_decref(spare);
    free(self.partners);
}
