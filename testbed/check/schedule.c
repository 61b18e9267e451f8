#include "testbed/check/schedule.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/memory.h"
#include "topologies/model/schedule.h"

#define DATAGRAM 64 /* bytes */
#define ETHERNET_HEADER 14
#define TCP_HEADERS 52
#define MEASURED_PAIRS 3
#define MEASURED_CYCLES 32
#define MIN_BYTES (4.0 * 1024 * 1024)
#define MAX_BYTES (64.0 * 1024 * 1024)
#define MAX_MEASURED_CYCLE (100 * LB_MILLISECOND)
#define TOLERANCE 0.1 /* Half of the cycles are timed, and data comes once in each. */

typedef struct {
    lb_probes *probes;
    const lb_topology *topology;
    lb_suite *suite;
    lb_circuit_schedule schedule;
    uint32_t *meetings;
    lb_time cycle;
} schedule_check;

typedef struct {
    json_t *slice_ns, *matchings, *forwarding, *lengths;
} listed_schedule;

static const lb_record_type listed_type = LB_RECORD_TYPE(
    listed_schedule, LB_FIELD(listed_schedule, slice_ns), LB_FIELD(listed_schedule, matchings),
    LB_FIELD(listed_schedule, forwarding), LB_FIELD(listed_schedule, lengths, .optional = true));

static bool list_schedule(schedule_check *self, lb_error *error)
{
    listed_schedule listed = {0};
    if (!lb_probes_ask_controller(self->probes, json_pack("{ss}", "op", "schedule-list"),
                                  &listed_type, &listed, error))
        return false;
    json_t *json =
        json_pack("{sO sO sO sO*}", "slice_ns", listed.slice_ns, "matchings", listed.matchings,
                  "forwarding", listed.forwarding, "lengths", listed.lengths);
    bool parsed = lb_schedule_parse(self->topology, LB_MAX_CIRCUITS, json, &self->schedule, error);
    json_decref(json);
    lb_record_clear(&listed_type, &listed);
    return parsed;
}

/* Only the plan `static` keeps the file's schedule. */
static void check_against_file(const schedule_check *self)
{
    const lb_circuit_schedule *stated = self->topology->optical.schedule;
    if (!stated || strcmp(self->probes->cluster->info.plan, "static") != 0)
        return;
    json_t *expected = lb_schedule_json(self->topology, stated);
    json_t *running = lb_schedule_json(self->topology, &self->schedule);
    bool is_same = json_equal(expected, running);
    lb_suite_add(self->suite, lb_passed_if(is_same), "the file's schedule",
                 lb_schedule_describe(self->topology, stated).text, "%s%s",
                 is_same ? "" : "another, of ",
                 lb_schedule_describe(self->topology, &self->schedule).text);
    json_decref(expected);
    json_decref(running);
}

static lb_probe_route route_between(const schedule_check *self, uint32_t from, uint32_t to)
{
    return lb_probe_route_optical(self->topology, lb_topology_optical_link(self->topology, from, 0),
                                  lb_topology_optical_link(self->topology, to, 0));
}

/* A datagram that just misses its slice leaves a cycle later. Relayed ones may take its place once.
 */
static lb_time longest_flight(const schedule_check *self)
{
    lb_probe_route route = route_between(self, 0, 1);
    lb_route_cost cost = lb_route_cost_of(self->topology, &route.hops);
    double crossing = lb_route_latency(cost, self->topology->mtu) + cost.jitter;
    int hops = self->schedule.forwarding == LB_FORWARD_TWO_HOP ? 2 : 1;
    return hops * (self->cycle + (lb_time)(crossing * LB_SECOND));
}

static void judge_arrivals(const schedule_check *self, uint32_t to, const lb_datagram_reply *reply)
{
    uint32_t hosts = self->topology->host_count;
    size_t partners = 0;
    size_t strangers = 0;
    lb_time slowest = 0;
    for (uint32_t from = 0; from < hosts; from++)
        partners += self->meetings[from * hosts + to] > 0;
    for (const lb_datagram_arrival *each = reply->arrivals; each < reply->arrivals + reply->count;
         each++) {
        strangers += each->tag >= hosts || !self->meetings[each->tag * hosts + to];
        slowest = MAX(slowest, each->arrived - each->sent);
    }
    bool is_complete = reply->count == partners || self->topology->optical.parameters.loss > 0;
    lb_time limit = longest_flight(self);
    lb_suite_add(self->suite, lb_passed_if(is_complete && !strangers && slowest <= limit),
                 self->topology->nodes[to].name,
                 lb_sprintf("a datagram from each of its %zu partners within %s, and no other",
                            partners, lb_rounded_time((double)limit / LB_SECOND).text)
                     .text,
                 "%zu from partners and %zu from others, the slowest after %s",
                 reply->count - strangers, strangers,
                 lb_rounded_time((double)slowest / LB_SECOND).text);
}

/* Every host sends a datagram to every other, and then all wait for as long as one may take. */
static bool check_reach(const schedule_check *self, lb_error *error)
{
    uint32_t hosts = self->topology->host_count;
    lb_datagram_request *requests = lb_calloc(hosts, sizeof *requests);
    lb_datagram_reply *replies = lb_calloc(hosts, sizeof *replies);
    double spacing =
        2 * (DATAGRAM + TCP_HEADERS) * lb_link_byte_time(&self->topology->optical.parameters);
    for (uint32_t from = 0; from < hosts; from++) {
        lb_datagram_request *own = &requests[from];
        *own = (lb_datagram_request){.trains = lb_calloc(hosts, sizeof(lb_train_order)),
                                     .expected = hosts - 1,
                                     .deadline =
                                         (lb_time)(hosts * spacing) + 2 * longest_flight(self)};
        for (uint32_t to = 0; to < hosts; to++) {
            lb_probe_route route = route_between(self, from, to);
            if (to != from)
                own->trains[own->train_count++] =
                    (lb_train_order){from,
                                     route.from_address,
                                     route.to_address,
                                     self->probes->all[to].hello.udp_port,
                                     DATAGRAM,
                                     1,
                                     to * spacing,
                                     0};
        }
    }
    bool exchanged = lb_probes_exchange(self->probes, requests, replies, error);
    for (uint32_t host = 0; host < hosts; host++) {
        if (exchanged)
            judge_arrivals(self, host, &replies[host]);
        free(requests[host].trains);
        free(replies[host].arrivals);
    }
    free(requests);
    free(replies);
    return exchanged;
}

/* The payload in a cycle of the slices that a host has with one other, or for LB_NO_NODE with any.
 */
static double payload_in_cycle(const schedule_check *self, uint32_t from, uint32_t to)
{
    const lb_topology *topology = self->topology;
    const lb_circuit_schedule *schedule = &self->schedule;
    double frame =
        (topology->mtu + ETHERNET_HEADER) * lb_link_byte_time(&topology->optical.parameters);
    double frames = 0;
    for (size_t i = 0; i < schedule->circuit_count; i++) {
        const lb_scheduled_circuit *each = &schedule->circuits[i];
        size_t end = each->hosts[1] == from;
        if (each->hosts[end] == from && (to == LB_NO_NODE || each->hosts[!end] == to))
            frames += (double)(schedule->lengths[each->slice] * schedule->slice) / frame;
    }
    return frames * (topology->mtu - TCP_HEADERS);
}

/* Each slice may lose the time of one frame that does not fit. */
static double least_payload(const schedule_check *self, lb_host_pair pair)
{
    double payload = payload_in_cycle(self, pair.a, pair.b);
    double least = payload;
    for (size_t i = 0; i < self->schedule.circuit_count; i++) {
        const uint32_t *ends = self->schedule.circuits[i].hosts;
        if (ends[0] + ends[1] == pair.a + pair.b && (ends[0] == pair.a || ends[0] == pair.b))
            least -= self->topology->mtu - TCP_HEADERS;
    }
    return MAX(least, payload / 2);
}

static void check_rate(const schedule_check *self, lb_host_pair pair)
{
    const lb_link_parameters *link = &self->topology->optical.parameters;
    lb_text name = lb_sprintf("h%u to h%u", pair.a, pair.b);
    bool is_direct = self->schedule.forwarding == LB_FORWARD_DIRECT;
    double most = payload_in_cycle(self, pair.a, is_direct ? pair.b : LB_NO_NODE);
    double bytes = MAX(MEASURED_CYCLES * most, MIN_BYTES);
    if (link->loss > 0 || bytes > MAX_BYTES || self->cycle > MAX_MEASURED_CYCLE) {
        lb_suite_add(self->suite, LB_SKIPPED, name.text, "the rate of its slices", "%s",
                     link->loss > 0 ? "losses slow TCP down"
                                    : "a cycle is too long to measure many");
        return;
    }
    lb_tcp_transfer transfer = {route_between(self, pair.a, pair.b), (uint64_t)bytes, .echoes = 1};
    lb_probes_transfer(self->probes, &transfer, 1);
    double to_rate = 8.0 * LB_SECOND / (double)self->cycle;
    if (*transfer.result.error)
        lb_suite_add(self->suite, LB_FAILED, name.text, "a transfer", "%s", transfer.result.error);
    else
        lb_suite_compare(self->suite, name.text,
                         (lb_value_range){(1 - TOLERANCE) * least_payload(self, pair) * to_rate,
                                          (1 + TOLERANCE) * most * to_rate},
                         8.0 * LB_SECOND * (double)transfer.result.late_bytes /
                             (double)MAX(transfer.result.late_time, 1),
                         lb_rounded_rate);
}

static void check_rates(const schedule_check *self)
{
    size_t count = self->schedule.circuit_count;
    lb_suite_group(self->suite, "slices' rates");
    for (size_t i = 0; i < count; i += howmany(count, MEASURED_PAIRS)) {
        const uint32_t *ends = self->schedule.circuits[i].hosts;
        check_rate(self, (lb_host_pair){ends[0], ends[1]});
    }
}

bool lb_check_schedule(lb_probes *probes, lb_suite *suite)
{
    schedule_check self = {probes, probes->topology, suite, .cycle = 0};
    lb_error error;
    size_t failures = suite->failures;
    lb_suite_group(suite, "schedule");
    bool ok = list_schedule(&self, &error);
    if (ok)
        check_against_file(&self);
    if (ok && !self.schedule.slices)
        return false;
    self.meetings = lb_schedule_meetings(self.topology, &self.schedule);
    self.cycle = lb_schedule_cycle(self.topology, &self.schedule);
    if (!ok || !check_reach(&self, &error))
        lb_suite_add(suite, LB_FAILED, "the controller and the probes", "answers", "%s",
                     error.text);
    if (suite->failures == failures && self.topology->optical.parameters.rate != LB_RATE_UNLIMITED)
        check_rates(&self);
    free(self.meetings);
    lb_schedule_clear(&self.schedule);
    return true;
}
