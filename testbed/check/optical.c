/* The optical switch: its circuits are there, a new one takes the set-up time, and what a port
 * sends reaches the other end of its circuit and no other port. The circuits' delays and rates are
 * measured like those of links.
 *
 * Ports are numbered host by host here, in the order of the optical links. */
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "common/text.h"
#include "testbed/check/delays.h"
#include "testbed/check/groups.h"
#include "testbed/check/rates.h"
#include "testbed/check/schedule.h"
#include "testbed/report/links.h"
#include "topologies/model/attachment.h"

#define MIN_MARKER 32
#define MARKER_SIZES 479
#define ROUNDING 1e-9 /* seconds */
#define NO_PORT UINT32_MAX

_Static_assert(MIN_MARKER + MARKER_SIZES <= LB_MAX_MARKER, "a probe can send every marker");

typedef struct {
    lb_probes *probes;
    const lb_topology *topology;
    lb_suite *suite;
    size_t ports;
    uint32_t *partners; /* by port: the other end of its circuit, or NO_PORT */
    size_t circuits;
    lb_error error;
} optical_check;

/* The part that is used here of the controller's reply to "circuit-list". */
typedef struct {
    char **hosts;
    uint32_t *ports;
    size_t host_count, port_count;
} listed_circuit;

typedef struct {
    listed_circuit *circuits;
    size_t count;
} circuit_list;

static const lb_record_type circuit_type =
    LB_RECORD_TYPE(listed_circuit, LB_LIST_FIELD(listed_circuit, hosts, host_count),
                   LB_LIST_FIELD(listed_circuit, ports, port_count));
static const lb_record_type list_type = LB_RECORD_TYPE(
    circuit_list, LB_LIST_FIELD(circuit_list, circuits, count, .type = &circuit_type));
static const lb_record_type counters_type =
    LB_RECORD_TYPE(lb_reported_links, LB_LIST_FIELD(lb_reported_links, items, count, .key = "links",
                                                    .type = &lb_reported_link_type));

static const lb_link *link_of(const optical_check *self, size_t port)
{
    return &self->topology->links[self->topology->optical.first_link + port];
}

static bool add_partners(optical_check *self, const listed_circuit *circuit)
{
    uint32_t per_host = self->topology->optical.ports;
    uint32_t ends[2];
    for (size_t i = 0; i < 2; i++) {
        uint32_t host = 0;
        if (circuit->host_count != 2 || circuit->port_count != 2 || circuit->ports[i] >= per_host)
            return lb_fail(&self->error, "the controller lists a circuit that joins no two ports");
        if (!lb_topology_host(self->topology, circuit->hosts[i], &host, &self->error))
            return false;
        ends[i] = host * per_host + circuit->ports[i];
    }
    self->partners[ends[0]] = ends[1];
    self->partners[ends[1]] = ends[0];
    return true;
}

static bool list_circuits(optical_check *self)
{
    circuit_list list = {0};
    bool ok = lb_probes_ask_controller(self->probes, json_pack("{ss}", "op", "circuit-list"),
                                       &list_type, &list, &self->error);
    for (size_t port = 0; port < self->ports; port++)
        self->partners[port] = NO_PORT;
    for (size_t i = 0; i < list.count && ok; i++)
        ok = add_partners(self, &list.circuits[i]);
    self->circuits = list.count;
    lb_record_clear(&list_type, &list);
    return ok;
}

/* Only the plan `static` keeps the file's circuits. */
static void check_standing(const optical_check *self)
{
    const lb_optical *optical = &self->topology->optical;
    if (strcmp(self->probes->cluster->info.plan, "static") != 0)
        return;
    for (size_t k = 0; k < optical->connect_count; k++) {
        lb_host_pair pair = optical->connect[k];
        bool there = false;
        for (size_t i = 0; i < optical->ports; i++) {
            uint32_t partner = self->partners[(size_t)pair.a * optical->ports + i];
            there |= partner != NO_PORT && partner / optical->ports == pair.b;
        }
        if (!there)
            lb_suite_add(self->suite, LB_FAILED, lb_sprintf("h%u and h%u", pair.a, pair.b).text,
                         "a circuit, as 'connect' says", "none");
    }
}

static bool has_wavelength(const optical_check *self, lb_host_pair pair)
{
    uint32_t ends = 0;
    for (size_t port = 0; port < self->ports; port++)
        ends += self->partners[port] != NO_PORT &&
                lb_circuits_share_wavelengths(
                    self->topology, pair,
                    (lb_host_pair){link_of(self, port)->lower.node,
                                   link_of(self, self->partners[port])->lower.node});
    return ends == 0 || ends / 2 < self->topology->optical.wavelengths;
}

/* Chooses the first and the last host with a free port, if the limits allow one more circuit. */
static bool find_spare_circuit(const optical_check *self, lb_host_pair *pair)
{
    *pair = (lb_host_pair){LB_NO_NODE, LB_NO_NODE};
    for (size_t port = 0; port < self->ports; port++) {
        if (self->partners[port] != NO_PORT)
            continue;
        pair->b = link_of(self, port)->lower.node;
        if (pair->a == LB_NO_NODE)
            pair->a = pair->b;
    }
    return self->circuits < self->topology->optical.circuits && pair->a != pair->b &&
           has_wavelength(self, *pair);
}

static json_t *circuit_request(const optical_check *self, const char *op, lb_host_pair pair)
{
    return json_pack("{ss ss ss}", "op", op, "a", self->topology->nodes[pair.a].name, "b",
                     self->topology->nodes[pair.b].name);
}

/* A probe asks for the circuit, since only a host can tell how much emulated time that takes. */
static bool check_set_up(optical_check *self, lb_host_pair pair)
{
    lb_control_request request = {circuit_request(self, "circuit-add", pair)};
    lb_probe_duration taken = {0};
    bool added = lb_probes_call(self->probes, 0, &lb_probe_control, &request, &taken, &self->error);
    double setup = (double)self->topology->optical.setup / LB_SECOND;
    if (added)
        lb_suite_compare(self->suite, lb_sprintf("h%u and h%u", pair.a, pair.b).text,
                         (lb_value_range){setup, setup + ROUNDING}, (double)taken.time / LB_SECOND,
                         lb_rounded_time);
    json_decref(request.request);
    return added;
}

/* Each port sends one marker, whose size tells in the counters which port it came from. */
static uint32_t marker_size(size_t port)
{
    return MIN_MARKER + (uint32_t)(port % MARKER_SIZES);
}

/* Returns once the largest has had the time to cross two links. */
static bool send_markers(optical_check *self)
{
    for (size_t port = 0; port < self->ports; port++) {
        const lb_link_end *end = &link_of(self, port)->lower;
        lb_marker_request marker = {end->address, marker_size(port)};
        if (!lb_probes_call(self->probes, end->node, &lb_probe_marker, &marker, NULL, &self->error))
            return false;
    }
    lb_probe_route route =
        lb_probe_route_optical(self->topology, link_of(self, 0), link_of(self, 0));
    lb_route_cost cost = lb_route_cost_of(self->topology, &route.hops);
    double latency = lb_route_latency(cost, MIN_MARKER + MARKER_SIZES + LB_DATAGRAM_HEADERS);
    return lb_probes_sleep(self->probes, latency + cost.jitter, &self->error);
}

static bool read_counters(optical_check *self, lb_reported_links *all)
{
    if (!lb_probes_ask_controller(self->probes, json_pack("{ss}", "op", "counters"), &counters_type,
                                  all, &self->error))
        return false;
    bool complete = all->count >= self->topology->link_count;
    for (size_t i = 0; i < all->count; i++)
        complete &= all->items[i].direction_count == 2;
    return complete || lb_fail(&self->error, "the controller's counters lack a link");
}

static void check_port(optical_check *self, size_t port, const lb_reported_links *before,
                       const lb_reported_links *after)
{
    size_t link = self->topology->optical.first_link + port;
    const lb_reported_direction *earlier = before->items[link].directions;
    const lb_reported_direction *later = after->items[link].directions;
    long long sent = later[0].bytes - earlier[0].bytes;
    long long received = later[1].bytes - earlier[1].bytes;
    bool lossy = self->topology->optical.parameters.loss > 0;
    uint32_t partner = self->partners[port];
    long long due = partner == NO_PORT ? 0 : marker_size(partner) + LB_DATAGRAM_HEADERS;
    lb_text expected = due ? lb_sprintf("the %lld bytes that %s sent, and no others", due,
                                        link_of(self, partner)->name)
                           : lb_sprintf("nothing, as it has no circuit");
    if (sent == 0 && !lossy)
        lb_suite_add(self->suite, LB_FAILED, link_of(self, port)->name,
                     "that what it sends reaches the switch", "nothing did");
    else
        lb_suite_add(self->suite, lb_passed_if(received == due || (lossy && received == 0)),
                     link_of(self, port)->name, expected.text, "%lld bytes arrived", received);
}

static bool check_isolation(optical_check *self)
{
    lb_reported_links before = {0};
    lb_reported_links after = {0};
    bool ok = read_counters(self, &before) && send_markers(self) && read_counters(self, &after);
    for (size_t port = 0; port < self->ports && ok; port++)
        check_port(self, port, &before, &after);
    lb_record_clear(&counters_type, &before);
    lb_record_clear(&counters_type, &after);
    return ok;
}

static void measure_circuits(optical_check *self, const char *group, lb_measurement_planner *plan)
{
    const lb_topology *topology = self->topology;
    lb_measurements measurements = {0};
    lb_suite_group(self->suite, group);
    for (size_t port = 0; port < self->ports; port++) {
        if (self->partners[port] == NO_PORT)
            continue;
        const lb_link *from = link_of(self, port);
        const lb_link *to = link_of(self, self->partners[port]);
        lb_probe_route route = lb_probe_route_optical(topology, from, to);
        plan(topology, lb_sprintf("%s to %s", from->name, to->name).text, &route, &measurements,
             self->suite);
    }
    lb_measurements_run(self->probes, &measurements, self->suite);
}

static void run(lb_probes *probes, lb_suite *suite)
{
    if (lb_check_schedule(probes, suite))
        return;
    const lb_topology *topology = probes->topology;
    optical_check self = {probes, topology, suite,
                          .ports = (size_t)topology->host_count * topology->optical.ports};
    self.partners = lb_calloc(self.ports, sizeof *self.partners);
    lb_suite_group(suite, "circuits' set-up");
    lb_host_pair spare = {0, 0};
    bool ok = list_circuits(&self);
    if (ok)
        check_standing(&self);
    bool added = false;
    if (ok && find_spare_circuit(&self, &spare))
        ok = added = check_set_up(&self, spare);

    lb_suite_group(suite, "optical isolation");
    size_t failures = suite->failures;
    ok = ok && list_circuits(&self) && check_isolation(&self);
    if (ok && suite->failures == failures) {
        measure_circuits(&self, "circuits' delays", lb_plan_delay_measurement);
        if (topology->optical.parameters.rate != LB_RATE_UNLIMITED)
            measure_circuits(&self, "circuits' rates", lb_plan_rate_measurement);
    }

    if (added)
        ok &= lb_probes_ask_controller(probes, circuit_request(&self, "circuit-del", spare), NULL,
                                       NULL, &self.error);
    if (!ok)
        lb_suite_add(suite, LB_FAILED, "the controller and the probes", "answers", "%s",
                     self.error.text);
    free(self.partners);
}

static bool applies(const lb_topology *topology)
{
    return !lb_circuits_are_switched(topology) && lb_topology_has_links(topology, LB_LINK_OPTICAL);
}

const lb_network_checks lb_optical_checks = {.applies = applies, .run = run};
