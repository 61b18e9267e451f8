/* Circuits that end at packet switches. The standing ones are there, and a new one takes the set-up
 * time. Routes over them have their links' delays and rates, and put bytes on every optical link
 * that the controller names, but on no port without a circuit. */
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "common/text.h"
#include "testbed/check/delays.h"
#include "testbed/check/groups.h"
#include "testbed/check/rates.h"
#include "testbed/check/switched.h"
#include "topologies/model/attachment.h"

#define ROUNDING 1e-9 /* seconds */
#define MAX_ADDED 3
#define MAX_QUESTIONS 4096

typedef struct {
    lb_probes *probes;
    const lb_topology *topology;
    lb_suite *suite;
    uint32_t *partners; /* by link: the node at the other end of its circuit, or LB_NO_NODE */
    size_t circuits;
    lb_host_pair added[MAX_ADDED];
    size_t added_count;
    lb_probe_route *routes;
    size_t route_count;
    bool *is_crossed; /* by directed link */
    lb_error error;
} switched_check;

static const char *name_of(const switched_check *self, uint32_t node)
{
    return self->topology->nodes[node].name;
}

static json_t *ask(switched_check *self, json_t *request)
{
    return lb_cluster_control(self->probes->cluster, request, LB_NEVER, &self->error);
}

bool lb_probe_route_in_force(const lb_probes *probes, lb_host_pair hosts, lb_probe_route *route,
                             lb_error *error)
{
    const lb_topology *topology = probes->topology;
    json_t *reply = lb_cluster_control(
        probes->cluster,
        json_pack("{ss ss ss sI}", "op", "explain", "from", topology->nodes[hosts.a].name, "to",
                  topology->nodes[hosts.b].name, "size", (json_int_t)INT64_MAX),
        LB_NEVER, error);
    const json_t *hops = json_object_get(json_array_get(json_object_get(reply, "ways"), 0), "hops");
    const json_t *links = json_object_get(json_array_get(hops, 0), "links");
    const char *network = json_string_value(json_object_get(json_array_get(hops, 0), "network"));
    *route = lb_probe_route_between(topology, hosts.a, hosts.b);
    bool ok = reply != NULL;
    if (json_array_size(hops) == 1 && network && strcmp(network, "circuit") == 0) {
        route->hops.count = 0;
        for (uint32_t at = hosts.a; ok && route->hops.count < json_array_size(links);) {
            size_t link = 0;
            ok = lb_topology_link(topology,
                                  json_string_value(json_array_get(links, route->hops.count)),
                                  &link, error);
            uint32_t directed =
                ok ? 2 * (uint32_t)link + (topology->links[link].lower.node != at) : 0;
            route->hops.directed_links[route->hops.count++] = directed;
            at = lb_directed_link_source(topology, directed ^ 1)->node;
        }
        const uint32_t *taken = route->hops.directed_links;
        if (lb_attachment_of(topology)->at_hosts) {
            route->from_address = topology->links[taken[0] / 2].lower.address;
            route->to_address = topology->links[taken[route->hops.count - 1] / 2].lower.address;
        }
    }
    json_decref(reply);
    return ok;
}

static bool note_circuit(switched_check *self, json_t *circuit)
{
    const lb_topology *topology = self->topology;
    const char *names[2] = {NULL, NULL};
    int ports[2] = {0, 0};
    uint32_t nodes[2] = {0, 0};
    if (json_unpack(circuit, "{s[ss] s[ii]}", "hosts", &names[0], &names[1], "ports", &ports[0],
                    &ports[1]) != 0)
        return lb_fail(&self->error, "the controller lists a circuit that joins no two ports");
    for (size_t end = 0; end < 2; end++)
        if (!lb_topology_circuit_end(topology, names[end], &nodes[end], &self->error))
            return false;
    for (size_t end = 0; end < 2; end++)
        self->partners[topology->nodes[nodes[end]].first_optical_link + (uint32_t)ports[end]] =
            nodes[!end];
    return true;
}

static bool list_circuits(switched_check *self)
{
    json_t *reply = ask(self, json_pack("{ss}", "op", "circuit-list"));
    const json_t *circuits = json_object_get(reply, "circuits");
    bool ok = reply != NULL;
    memset(self->partners, 0xff, self->topology->link_count * sizeof *self->partners);
    self->circuits = json_array_size(circuits);
    for (size_t i = 0; i < self->circuits && ok; i++)
        ok = note_circuit(self, json_array_get(circuits, i));
    json_decref(reply);
    return ok;
}

/* Counts a node's circuits to another, or for LB_NO_NODE its free ports. */
static uint32_t ports_towards(const switched_check *self, uint32_t node, uint32_t other)
{
    const lb_node *own = &self->topology->nodes[node];
    uint32_t count = 0;
    for (uint32_t port = 0; port < own->optical_ports; port++)
        count += self->partners[own->first_optical_link + port] == other;
    return count;
}

static void check_standing(const switched_check *self)
{
    const lb_optical *optical = &self->topology->optical;
    if (strcmp(self->probes->cluster->info.plan, "static") != 0)
        return;
    for (size_t i = 0; i < optical->connect_count; i++) {
        lb_host_pair pair = optical->connect[i];
        uint32_t due = 0;
        for (size_t k = 0; k <= i; k++)
            due += (optical->connect[k].a == pair.a && optical->connect[k].b == pair.b) ||
                   (optical->connect[k].a == pair.b && optical->connect[k].b == pair.a);
        if (ports_towards(self, pair.a, pair.b) < due)
            lb_suite_add(self->suite, LB_FAILED,
                         lb_sprintf("%s and %s", name_of(self, pair.a), name_of(self, pair.b)).text,
                         "a circuit, as 'connect' says", "none");
    }
}

static json_t *circuit_request(const switched_check *self, const char *op, lb_host_pair pair)
{
    return json_pack("{ss ss ss}", "op", op, "a", name_of(self, pair.a), "b",
                     name_of(self, pair.b));
}

/* Adds the circuit if there is room for it. A probe asks, since only a host can tell how much
 * emulated time that takes. */
static bool check_set_up(switched_check *self, lb_host_pair pair)
{
    if (pair.a == LB_NO_NODE || pair.b == LB_NO_NODE || pair.a == pair.b ||
        self->circuits >= self->topology->optical.circuits ||
        !ports_towards(self, pair.a, LB_NO_NODE) || !ports_towards(self, pair.b, LB_NO_NODE) ||
        ports_towards(self, pair.a, pair.b))
        return true;
    lb_control_request request = {circuit_request(self, "circuit-add", pair)};
    lb_probe_duration taken = {0};
    bool added = lb_probes_call(self->probes, 0, &lb_probe_control, &request, &taken, &self->error);
    json_decref(request.request);
    if (!added)
        return false;
    double setup = (double)self->topology->optical.setup / LB_SECOND;
    self->added[self->added_count++] = pair;
    lb_suite_compare(
        self->suite, lb_sprintf("%s and %s", name_of(self, pair.a), name_of(self, pair.b)).text,
        (lb_value_range){setup, setup + ROUNDING}, (double)taken.time / LB_SECOND, lb_rounded_time);
    return list_circuits(self);
}

/* The first and the last node of a kind that have a free port. */
static lb_host_pair spare_nodes(const switched_check *self, lb_node_kind kind)
{
    lb_host_pair pair = {LB_NO_NODE, LB_NO_NODE};
    for (uint32_t node = 0; node < self->topology->node_count; node++) {
        if (self->topology->nodes[node].kind != kind || !ports_towards(self, node, LB_NO_NODE))
            continue;
        pair.a = pair.a == LB_NO_NODE ? node : pair.a;
        pair.b = node;
    }
    return pair;
}

static bool add_spare_circuits(switched_check *self)
{
    if (lb_attachment_of(self->topology)->at_leaves)
        return check_set_up(self, spare_nodes(self, LB_NODE_TREE_SWITCH));
    lb_host_pair hosts = spare_nodes(self, LB_NODE_HOST);
    lb_host_pair blocks = spare_nodes(self, LB_NODE_BLOCK);
    return check_set_up(self, (lb_host_pair){hosts.a, blocks.a}) &&
           check_set_up(self, (lb_host_pair){hosts.b, blocks.b}) && check_set_up(self, blocks);
}

static bool is_optical(const switched_check *self, uint32_t directed_link)
{
    return self->topology->links[directed_link / 2].kind == LB_LINK_OPTICAL;
}

static bool may_reach_circuits(const switched_check *self, uint32_t host)
{
    const lb_topology *topology = self->topology;
    uint32_t node = topology->nodes[host].optical_ports
                        ? host
                        : lb_topology_leaf_node(topology, lb_topology_leaf(topology, host));
    return ports_towards(self, node, LB_NO_NODE) < topology->nodes[node].optical_ports;
}

/* Keeps each route that takes an optical link in a direction in which none has so far. */
static bool find_routes(switched_check *self)
{
    uint32_t hosts = self->topology->host_count;
    size_t crossed = 0;
    size_t questions = 0;
    for (uint32_t i = hosts;
         i < hosts * hosts && crossed < 4 * self->circuits && questions < MAX_QUESTIONS; i++) {
        lb_host_pair pair = {i % hosts, (i % hosts + i / hosts) % hosts};
        lb_probe_route route;
        if (!may_reach_circuits(self, pair.a) || !may_reach_circuits(self, pair.b))
            continue;
        questions++;
        if (!lb_probe_route_in_force(self->probes, pair, &route, &self->error))
            return false;
        size_t before = crossed;
        for (size_t k = 0; k < route.hops.count; k++) {
            uint32_t link = route.hops.directed_links[k];
            crossed += is_optical(self, link) && !self->is_crossed[link];
            self->is_crossed[link] = true;
        }
        if (crossed == before)
            continue;
        self->routes = lb_grown(self->routes, self->route_count, sizeof route);
        self->routes[self->route_count++] = route;
    }
    return true;
}

static void measure_routes(switched_check *self, const char *group, lb_measurement_planner *plan)
{
    lb_measurements measurements = {0};
    lb_suite_group(self->suite, group);
    for (const lb_probe_route *each = self->routes; each < self->routes + self->route_count; each++)
        plan(self->topology, lb_sprintf("h%u to h%u", each->from, each->to).text, each,
             &measurements, self->suite);
    lb_measurements_run(self->probes, &measurements, self->suite);
}

/* Those that the optical switch has sent to a port. */
static long long bytes_towards(const json_t *counters, size_t link)
{
    const json_t *entry = json_array_get(json_object_get(counters, "links"), link);
    return json_integer_value(
        json_object_get(json_array_get(json_object_get(entry, "directions"), 1), "bytes"));
}

static bool measure(switched_check *self)
{
    const lb_optical *optical = &self->topology->optical;
    json_t *before = ask(self, json_pack("{ss}", "op", "counters"));
    if (!before)
        return false;
    measure_routes(self, "circuits' delays", lb_plan_delay_measurement);
    if (optical->parameters.rate != LB_RATE_UNLIMITED)
        measure_routes(self, "circuits' rates", lb_plan_rate_measurement);
    json_t *after = ask(self, json_pack("{ss}", "op", "counters"));
    lb_suite_group(self->suite, "optical isolation");
    for (size_t link = optical->first_link;
         link < optical->first_link + optical->link_count && after; link++) {
        long long bytes = bytes_towards(after, link) - bytes_towards(before, link);
        bool is_due = self->is_crossed[2 * link + 1];
        lb_suite_add(
            self->suite, lb_passed_if(is_due == (bytes > 0)), self->topology->links[link].name,
            is_due ? "the bytes of the routes over it" : "nothing, as no route leads there",
            "%lld bytes arrived", bytes);
    }
    bool ok = after != NULL;
    json_decref(before);
    json_decref(after);
    return ok;
}

static void run(lb_probes *probes, lb_suite *suite)
{
    const lb_topology *topology = probes->topology;
    switched_check self = {probes, topology, suite,
                           .partners = lb_calloc(topology->link_count, sizeof(uint32_t)),
                           .is_crossed = lb_calloc(2 * topology->link_count, sizeof(bool))};
    lb_suite_group(suite, "circuits' set-up");
    bool ok = list_circuits(&self);
    if (ok)
        check_standing(&self);
    ok = ok && add_spare_circuits(&self) && find_routes(&self) && measure(&self);
    while (self.added_count > 0)
        ok &= lb_probes_ask_controller(
            probes, circuit_request(&self, "circuit-del", self.added[--self.added_count]), NULL,
            NULL, &self.error);
    if (!ok)
        lb_suite_add(suite, LB_FAILED, "the controller and the probes", "answers", "%s",
                     self.error.text);
    free(self.partners);
    free(self.is_crossed);
    free(self.routes);
}

const lb_network_checks lb_switched_checks = {.applies = lb_circuits_are_switched, .run = run};
