#include "controller/optical/scheduling.h"

#include <stdlib.h>
#include <sys/param.h>

#include "common/memory.h"

#define SLICE_PRIORITY 350
#define MIN_SILENCE (2 * LB_MILLISECOND)
#define LONGEST_BURST (96 * 1024) /* bytes: one packet with its headers, and two frames more */
#define WINDOW_CYCLES 3 /* A relayed frame takes up to two, and its acknowledgement some time. */
#define MAX_WINDOW (32 * 1024 * 1024)

static const lb_topology *topology_of(const lb_scheduling *self)
{
    return self->circuits->topology;
}

static size_t index_of(const lb_scheduling *self, uint32_t from, uint32_t to)
{
    return (size_t)from * topology_of(self)->host_count + to;
}

static bool is_going(const lb_scheduling *self, uint32_t from, uint32_t to)
{
    size_t pair = index_of(self, from, to);
    return self->meetings && self->coming_meetings && self->meetings[pair] &&
           !self->coming_meetings[pair];
}

bool lb_scheduling_drains(const lb_scheduling *self, uint32_t host)
{
    for (uint32_t to = 0; to < topology_of(self)->host_count; to++)
        if (is_going(self, host, to))
            return true;
    return false;
}

static bool has_failed_port(const lb_scheduling *self, uint32_t host)
{
    for (uint32_t port = 0; port < topology_of(self)->optical.ports; port++)
        if (self->circuits->failed[host][port])
            return true;
    return false;
}

uint32_t lb_scheduling_meetings(const lb_scheduling *self, uint32_t from, uint32_t to)
{
    if (!self->meetings || is_going(self, from, to) || has_failed_port(self, from) ||
        has_failed_port(self, to))
        return 0;
    return self->meetings[index_of(self, from, to)];
}

uint32_t lb_scheduling_address(const lb_scheduling *self, uint32_t host)
{
    return lb_topology_optical_link(topology_of(self), host, 0)->lower.address;
}

void lb_scheduling_init(lb_scheduling *self, lb_circuit_table *circuits, lb_schedule_notice notice,
                        lb_time not_before)
{
    *self = (lb_scheduling){.circuits = circuits,
                            .notice = notice,
                            .is_request_new = notice.has_wanted,
                            .is_resumed = notice.has_wanted,
                            .not_before = not_before};
    if (notice.running.slices)
        self->meetings = lb_schedule_meetings(circuits->topology, &notice.running);
    circuits->is_scheduled = notice.running.slices || notice.wanted.slices;
}

void lb_scheduling_clear(lb_scheduling *self)
{
    lb_schedule_clear(&self->notice.running);
    lb_schedule_clear(&self->notice.wanted);
    lb_schedule_clear(&self->other);
    free(self->meetings);
    free(self->coming_meetings);
}

void lb_scheduling_request(lb_scheduling *self, lb_circuit_schedule schedule)
{
    lb_schedule_clear(&self->notice.wanted);
    self->notice.wanted = schedule;
    self->notice.has_wanted = self->is_request_new = true;
}

/* Until a frame that is started now has crossed both links. */
static lb_time flight_time(const lb_scheduling *self)
{
    const lb_link_parameters *link = &topology_of(self)->optical.parameters;
    return (lb_time)(LONGEST_BURST * lb_link_byte_time(link)) + 2 * (link->delay + link->jitter);
}

static lb_time longest_wait(const lb_scheduling *self)
{
    return lb_schedule_cycle(topology_of(self), &self->notice.running) + flight_time(self);
}

static void begin_draining(lb_scheduling *self, lb_time now)
{
    const lb_topology *topology = topology_of(self);
    self->phase = LB_SCHEDULE_DRAINING;
    self->is_request_new = false;
    self->changes++;
    self->other = lb_schedule_copy(&self->notice.wanted);
    self->coming_meetings = lb_schedule_meetings(topology, &self->other);
    self->revision = ++self->circuits->revision;
    self->circuits->is_scheduled |= self->other.slices > 0;
    for (uint32_t host = 0; host < topology->host_count; host++)
        self->notice.is_ending |= self->notice.running.forwarding == LB_FORWARD_TWO_HOP &&
                                  lb_scheduling_drains(self, host);
    if (self->notice.is_ending)
        self->not_before = MAX(self->not_before, now + longest_wait(self));
    self->look_at = now;
    self->bytes = UINT64_MAX;
    self->give_up_at = now + LB_SWITCH_TIMEOUT + 4 * longest_wait(self);
}

/* A leased circuit is left to the collective's step that needs it. */
static bool release_circuits(lb_circuit_table *table, lb_time now)
{
    bool released = false;
    for (size_t i = 0; i < table->count; i++) {
        lb_circuit *each = &table->circuits[i];
        if (lb_circuit_is_fixed(each)) {
            released = lb_circuits_replace(table, NULL, 0, now, &(lb_error){0});
        } else if (each->state != LB_CIRCUIT_TEARING_DOWN && each->claim == LB_CLAIM_NONE) {
            lb_circuits_release(table, each);
            released = true;
        }
    }
    return released;
}

static uint64_t bytes_sent(const lb_scheduling *self)
{
    const lb_topology *topology = topology_of(self);
    size_t ports = (size_t)topology->host_count * topology->optical.ports;
    uint64_t bytes = 0;
    for (size_t port = 0; port < ports; port++)
        bytes += self->circuits->senders.counters[2 * (topology->optical.first_link + port)].bytes;
    return bytes;
}

/* A rank that is stopped cannot answer, so silence does as well. */
static bool have_senders_left(lb_scheduling *self, lb_time now)
{
    if (self->look_at == LB_NEVER || !self->senders_remain || !self->senders_remain(self->context))
        return true;
    if (now < self->look_at)
        return false;
    uint64_t bytes = bytes_sent(self);
    bool is_over = bytes == self->bytes || now >= self->give_up_at;
    self->bytes = bytes;
    self->look_at = is_over ? LB_NEVER : now + MIN_SILENCE + 2 * longest_wait(self);
    return is_over;
}

static void begin_retiring(lb_scheduling *self, lb_time now)
{
    lb_schedule_notice *notice = &self->notice;
    lb_circuit_schedule last = notice->running;
    self->phase = LB_SCHEDULE_RETIRING;
    self->not_before = last.slices ? now + flight_time(self) : now;
    notice->running = self->other;
    self->other = last;
    free(self->meetings);
    self->meetings = self->coming_meetings;
    self->coming_meetings = NULL;
    notice->bank ^= 1;
    notice->starts++;
    notice->is_ending = self->is_resumed = false;
    notice->has_wanted = self->is_request_new;
    if (!notice->has_wanted)
        lb_schedule_clear(&notice->wanted);
}

static bool step(lb_scheduling *self, const lb_progress *progress, lb_time now)
{
    lb_circuit_table *circuits = self->circuits;
    if (self->phase == LB_SCHEDULE_STEADY) {
        if (self->is_request_new)
            begin_draining(self, now);
        return self->phase != LB_SCHEDULE_STEADY;
    }
    if (self->phase == LB_SCHEDULE_DRAINING) {
        bool needs_ports = self->other.slices > 0;
        if (needs_ports && release_circuits(circuits, now))
            return true;
        if (!have_senders_left(self, now) || now < self->not_before ||
            (needs_ports && circuits->count > 0) || progress->confirmed < self->revision)
            return false;
        begin_retiring(self, now);
        return true;
    }
    if (now < self->not_before)
        return false;
    self->phase = LB_SCHEDULE_STEADY;
    lb_schedule_clear(&self->other);
    circuits->revision++;
    circuits->is_scheduled = self->notice.running.slices || self->notice.wanted.slices;
    return true;
}

bool lb_scheduling_advance(lb_scheduling *self, const lb_progress *progress, lb_time now)
{
    bool changed = false;
    while (step(self, progress, now))
        changed = true;
    return changed;
}

lb_time lb_scheduling_deadline(const lb_scheduling *self, lb_time now)
{
    if (self->phase != LB_SCHEDULE_DRAINING)
        return self->phase == LB_SCHEDULE_RETIRING ? self->not_before : LB_NEVER;
    return MIN(self->not_before > now ? self->not_before : LB_NEVER,
               self->look_at > now ? self->look_at : LB_NEVER);
}

static void add_flows(const lb_topology *topology, const lb_circuit_schedule *schedule,
                      uint32_t bank, lb_flow_set *program)
{
    for (size_t i = 0; i < schedule->circuit_count; i++) {
        const lb_scheduled_circuit *each = &schedule->circuits[i];
        uint32_t ports[2];
        for (size_t end = 0; end < 2; end++)
            ports[end] =
                lb_topology_optical_link(topology, each->hosts[end], each->ports[end])->upper.port;
        for (size_t end = 0; end < 2; end++)
            lb_flows_add(program, (lb_flow){.priority = SLICE_PRIORITY,
                                            .in_port = ports[end],
                                            .tag = lb_schedule_tag(bank, each->slice),
                                            .output = ports[!end]});
    }
}

void lb_scheduling_add_flows(const lb_scheduling *self, lb_flow_set *program)
{
    add_flows(topology_of(self), &self->notice.running, self->notice.bank, program);
    add_flows(topology_of(self), &self->other, !self->notice.bank, program);
}

/* The table states the rate of all that the host can send, and each route's share of that. */
void lb_scheduling_fill_table(const lb_scheduling *self, const lb_placement *placement,
                              lb_route_table *table)
{
    const lb_topology *topology = topology_of(self);
    const lb_circuit_schedule *schedule = &self->notice.running;
    uint32_t here = placement->hosts[placement->rank];
    if (!schedule->slices)
        return;
    uint32_t all = 0;
    for (uint32_t to = 0; to < topology->host_count; to++) {
        all += lb_scheduling_meetings(self, here, to);
        if (!is_going(self, here, to))
            continue;
        table->draining = lb_grown(table->draining, table->draining_count, sizeof(lb_route));
        table->draining[table->draining_count++] = (lb_route){
            .local = lb_scheduling_address(self, here), .remote = lb_scheduling_address(self, to)};
    }
    free(table->own);
    table->own = NULL;
    table->own_count = table->count = 0;
    uint32_t most = 0;
    for (uint32_t to = 0; to < placement->ranks; to++) {
        uint32_t usable = lb_scheduling_meetings(self, here, placement->hosts[to]);
        if (!usable)
            continue;
        usable = schedule->forwarding == LB_FORWARD_TWO_HOP ? all : usable;
        most = MAX(most, usable);
        table->routes[table->count++] =
            (lb_route){.to = to,
                       .via = to,
                       .local = lb_scheduling_address(self, here),
                       .remote = lb_scheduling_address(self, placement->hosts[to]),
                       .parts = (uint32_t)howmany((uint64_t)usable * LB_ROUTE_PARTS, MAX(all, 1))};
    }
    uint64_t rate = topology->optical.parameters.rate;
    double slice_bytes = (double)rate / 8 * (double)schedule->slice / LB_SECOND;
    double cycles = (double)LB_SECOND / (double)lb_schedule_cycle(topology, schedule);
    bool is_limited = rate != LB_RATE_UNLIMITED;
    table->threshold = table->direct_threshold = lb_schedule_threshold(topology, schedule);
    table->circuit_rate = is_limited ? (uint64_t)(slice_bytes * all * cycles) : 0;
    table->schedule_window =
        is_limited ? (uint64_t)MIN(WINDOW_CYCLES * slice_bytes * MAX(most, 1), MAX_WINDOW)
                   : MAX_WINDOW;
}
