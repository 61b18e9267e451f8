#include "controller/planner/decompose.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/memory.h"
#include "controller/planner/matching.h"
#include "topologies/model/attachment.h"

#define ETHERNET_HEADER 14
#define TCP_HEADERS 52 /* with IP's and the time stamps */
/* A pair that needs a little more than its slices waits a whole cycle for that. So each gets this
 * much more for headers and frames that are not full, and what `allotted` adds. */
#define MARGIN 1.01
#define PAUSE_ROUND_TRIPS 4 /* on the packet network: a rendezvous, and the connection for it */
#define SHORT_FRAME 128     /* bytes */
#define SET_UP_SHARE 0.03   /* of the time, which shorter cycles may cost */
#define MAX_CYCLE (100.0 * LB_MILLISECOND)
#define MANY_PAIRS 2000 /* From here on, fewer alternatives are tried. */

typedef struct {
    lb_host_pair hosts; /* the lower first */
    double time;        /* nanoseconds on the wire */
} need;

typedef struct {
    need *all;
    size_t count;
} need_list;

static int by_hosts(const void *one, const void *other)
{
    lb_host_pair a = ((const need *)one)->hosts;
    lb_host_pair b = ((const need *)other)->hosts;
    return a.a != b.a ? (a.a > b.a) - (a.a < b.a) : (a.b > b.b) - (a.b < b.b);
}

static lb_host_pair ordered(uint32_t one, uint32_t other)
{
    return (lb_host_pair){MIN(one, other), MAX(one, other)};
}

static double frame_time(const lb_topology *topology)
{
    return (topology->mtu + ETHERNET_HEADER) * lb_link_byte_time(&topology->optical.parameters);
}

/* Sorted by their hosts. A merged demand has the phases of one direction in a row. */
static need_list needs_of(const lb_topology *topology, const lb_demand *demand)
{
    need_list needs = {lb_calloc(demand->count + 1, sizeof(need)), 0};
    const lb_transfer *last = NULL;
    for (size_t i = 0; i < demand->count; i++) {
        const lb_transfer *each = &demand->transfers[i];
        if (each->eligibility != LB_ANY_ROUTE)
            continue;
        if (!last || last->from != each->from || last->to != each->to)
            needs.all[needs.count++].hosts = ordered(each->from, each->to);
        needs.all[needs.count - 1].time +=
            each->bytes / (topology->mtu - TCP_HEADERS) * frame_time(topology);
        last = each;
    }
    qsort(needs.all, needs.count, sizeof(need), by_hosts);
    size_t kept = 0;
    for (size_t i = 0; i < needs.count; i++) {
        if (kept > 0 && by_hosts(&needs.all[kept - 1], &needs.all[i]) == 0)
            needs.all[kept - 1].time = MAX(needs.all[kept - 1].time, needs.all[i].time);
        else
            needs.all[kept++] = needs.all[i];
    }
    needs.count = kept;
    return needs;
}

/* The longest time that the wavelengths between any two leaves take, with `extra` for each pair. */
static double time_on_wavelengths(const lb_topology *topology, need_list needs, double extra)
{
    if (!topology->optical.wavelengths)
        return 0;
    size_t leaves = lb_topology_leaf_count(topology);
    double *sums = lb_calloc(leaves * leaves, sizeof *sums);
    double most = 0;
    for (const need *each = needs.all; each < needs.all + needs.count; each++) {
        if (!lb_circuit_needs_wavelength(topology, each->hosts))
            continue;
        lb_host_pair ends = ordered(lb_topology_leaf(topology, each->hosts.a),
                                    lb_topology_leaf(topology, each->hosts.b));
        double *sum = &sums[ends.a * leaves + ends.b];
        *sum += each->time + extra;
        most = MAX(most, *sum);
    }
    free(sums);
    return most / topology->optical.wavelengths;
}

/* Fills in each host's time with `extra` for each of its pairs, and returns the lower bound. */
static double add_up(const lb_plan_resources *resources, need_list needs, double extra,
                     double *loads)
{
    memset(loads, 0, resources->topology->host_count * sizeof *loads);
    double most = 0;
    double total = 0;
    for (const need *each = needs.all; each < needs.all + needs.count; each++) {
        loads[each->hosts.a] += each->time + extra;
        loads[each->hosts.b] += each->time + extra;
        most = MAX(most, MAX(loads[each->hosts.a], loads[each->hosts.b]));
        total += each->time + extra;
    }
    double on_ports =
        MAX(most / resources->topology->optical.ports, total / MAX(resources->budget, 1));
    double on_wavelengths = time_on_wavelengths(resources->topology, needs, extra);
    return MAX(on_ports, on_wavelengths);
}

/* One attempt. Times are in multiples of the schedule's `slice`, and needs are whole numbers. */
typedef struct {
    const lb_plan_resources *resources;
    need_list left;
    double setup, longest;
    double exponent; /* The higher it is, the more the busiest hosts alone count. */
    double *urgency; /* by host */
    uint32_t *free_ports;
    lb_matching_edge *edges; /* A pair has one for each port that it could fill. */
    lb_host_pair *matched, *best;
    size_t edge_count, matched_count, best_count;
} attempt;

static int heaviest_first(const void *one, const void *other)
{
    const lb_matching_edge *a = one;
    const lb_matching_edge *b = other;
    if (a->weight != b->weight)
        return a->weight < b->weight ? 1 : -1;
    return by_hosts(&(need){a->hosts, 0}, &(need){b->hosts, 0});
}

static bool has_wavelength(const attempt *self, lb_host_pair hosts)
{
    return lb_wavelengths_left(self->resources->topology, self->matched, self->matched_count,
                               hosts) > 0;
}

/* Adds edges to `matched`, and their weights to `weight`. Returns whether one has found no
 * wavelength. Its ports are then free for the edges that remain. */
static bool match_more(attempt *self, double *weight)
{
    const lb_topology *topology = self->resources->topology;
    for (uint32_t host = 0; host < topology->host_count; host++)
        self->free_ports[host] = topology->optical.ports;
    for (size_t i = 0; i < self->matched_count; i++) {
        self->free_ports[self->matched[i].a]--;
        self->free_ports[self->matched[i].b]--;
    }
    lb_match(self->edges, self->edge_count, self->free_ports, topology->host_count,
             self->resources->budget - self->matched_count);
    bool is_short = false;
    for (const lb_matching_edge *each = self->edges; each < self->edges + self->edge_count;
         each++) {
        if (each->is_matched && has_wavelength(self, each->hosts)) {
            self->matched[self->matched_count++] = each->hosts;
            *weight += each->weight;
        } else {
            is_short |= each->is_matched;
        }
    }
    size_t kept = 0;
    for (size_t i = 0; is_short && i < self->edge_count; i++)
        if (!self->edges[i].is_matched && has_wavelength(self, self->edges[i].hosts))
            self->edges[kept++] = self->edges[i];
    self->edge_count = kept;
    return kept > 0;
}

/* Returns how much of the urgent hosts' time the matching saves, for each unit that it takes. A
 * pair that is finished also saves a set-up. */
static double match_for(attempt *self, double length)
{
    const lb_topology *topology = self->resources->topology;
    self->edge_count = 0;
    for (size_t i = 0; i < self->left.count; i++) {
        need each = self->left.all[i];
        double urgency = self->urgency[each.hosts.a] + self->urgency[each.hosts.b];
        for (uint32_t port = 0; port < topology->optical.ports && each.time > 0; port++) {
            double saved = each.time <= length ? each.time + self->setup : length;
            self->edges[self->edge_count++] =
                (lb_matching_edge){each.hosts, saved * urgency, false};
            each.time -= length;
        }
    }
    qsort(self->edges, self->edge_count, sizeof *self->edges, heaviest_first);
    double saved = 0;
    self->matched_count = 0;
    while (match_more(self, &saved))
        continue;
    return saved / (length + self->setup);
}

static int longest_first(const void *one, const void *other)
{
    double a = *(const double *)one;
    double b = *(const double *)other;
    return (a < b) - (a > b);
}

/* The lengths worth trying are those that finish some pair. Leaves the matching in `best`. */
static double choose_length(attempt *self)
{
    const lb_topology *topology = self->resources->topology;
    double bound = add_up(self->resources, self->left, self->setup, self->urgency);
    for (uint32_t host = 0; host < topology->host_count; host++)
        self->urgency[host] =
            pow(self->urgency[host] / topology->optical.ports / bound, self->exponent) + 1e-6;
    uint32_t ports = topology->optical.ports;
    size_t count = self->left.count * ports;
    double *lengths = lb_calloc(count, sizeof *lengths);
    for (size_t i = 0; i < count; i++)
        lengths[i] =
            MIN(ceil(self->left.all[i / ports].time / (double)(1 + i % ports)), self->longest);
    qsort(lengths, count, sizeof *lengths, longest_first);
    double step = self->left.count > MANY_PAIRS ? 0.5 : 0.95;
    double tried = INFINITY;
    double best = 0;
    double chosen = 0;
    for (size_t i = 0; i < count; i++) {
        if (lengths[i] > step * tried)
            continue;
        double gain = match_for(self, tried = lengths[i]);
        if (gain <= best)
            continue;
        best = gain;
        chosen = tried;
        self->best_count = self->matched_count;
        memcpy(self->best, self->matched, self->matched_count * sizeof *self->matched);
    }
    free(lengths);
    return chosen;
}

static bool take_matching(attempt *self, lb_circuit_schedule *schedule)
{
    double length = choose_length(self);
    lb_error full;
    if (!lb_schedule_add_slice(schedule, (uint64_t)length, &full))
        return false;
    for (size_t i = 0; i < self->best_count; i++) {
        need *served = bsearch(&(need){self->best[i], 0}, self->left.all, self->left.count,
                               sizeof(need), by_hosts);
        served->time -= length;
        lb_schedule_add_circuit(schedule, self->resources->topology, self->resources->budget,
                                served->hosts, &full);
    }
    size_t kept = 0;
    for (size_t i = 0; i < self->left.count; i++)
        if (self->left.all[i].time > 0)
            self->left.all[kept++] = self->left.all[i];
    self->left.count = kept;
    return true;
}

/* The time that a pair gets in each cycle. The pause of a rendezvous can waste the rest of a slice,
 * and in every slice acknowledgements take the place of a frame. */
static double allotted(const lb_topology *topology, need pair, double part)
{
    lb_packet_route route = lb_topology_route(topology, pair.hosts.a, pair.hosts.b);
    double pause = 0;
    for (size_t i = 0; i < route.count; i++) {
        const lb_link_parameters *link =
            lb_directed_link_parameters(topology, route.directed_links[i]);
        pause +=
            2 * PAUSE_ROUND_TRIPS * ((double)link->delay + SHORT_FRAME * lb_link_byte_time(link));
    }
    return part * (MARGIN * pair.time + MIN(pause, part * pair.time)) + frame_time(topology);
}

/* A schedule whose cycle carries this part of each need. */
static lb_circuit_schedule decompose(const lb_plan_resources *resources, need_list needs,
                                     lb_time unit, double part, double exponent)
{
    const lb_topology *topology = resources->topology;
    lb_time longest = LB_MAX_SLICE / unit;
    attempt self = {resources,
                    {lb_calloc(needs.count, sizeof(need)), needs.count},
                    (double)topology->optical.setup / (double)unit,
                    (double)longest,
                    exponent,
                    lb_calloc(topology->host_count, sizeof(double)),
                    lb_calloc(topology->host_count, sizeof(uint32_t)),
                    lb_calloc(needs.count * topology->optical.ports, sizeof(lb_matching_edge)),
                    lb_calloc(needs.count * topology->optical.ports, sizeof(lb_host_pair)),
                    lb_calloc(needs.count * topology->optical.ports, sizeof(lb_host_pair)),
                    .edge_count = 0};
    for (size_t i = 0; i < needs.count; i++)
        self.left.all[i] =
            (need){needs.all[i].hosts,
                   MAX(ceil(allotted(topology, needs.all[i], part) / (double)unit), 1)};
    lb_circuit_schedule schedule = {.slice = unit,
                                    .threshold = MAX(topology->optical.threshold, 1)};
    while (self.left.count > 0 && take_matching(&self, &schedule))
        continue;
    free(self.left.all);
    free(self.urgency);
    free(self.free_ports);
    free(self.edges);
    free(self.matched);
    free(self.best);
    return schedule;
}

/* The fewest whole frames that make a slice, with a little room for rounding. */
static lb_time unit_of(const lb_topology *topology)
{
    double frame = frame_time(topology);
    return frame > 0 ? (lb_time)(ceil(LB_MIN_SLICE / frame) * frame) + 2 : LB_MIN_SLICE;
}

/* A program sends its matrix bit by bit and waits in between, so the cycle is as short as the
 * set-up times allow. */
static double cycles_for(const lb_plan_resources *resources, need_list needs, lb_time unit)
{
    double *loads = lb_calloc(resources->topology->host_count, sizeof *loads);
    double busy = add_up(resources, needs, 0, loads);
    double lost = (double)(resources->topology->optical.setup + unit);
    double cycles = 1;
    while (add_up(resources, needs, (cycles + ceil(cycles / 8)) * lost, loads) <
           (1 + SET_UP_SHARE) * busy)
        cycles += ceil(cycles / 8);
    free(loads);
    return MAX(cycles, ceil(busy / MAX(MAX_CYCLE, lost / SET_UP_SHARE * (double)needs.count)));
}

lb_circuit_schedule lb_decompose(const lb_plan_resources *resources, const lb_demand *demand)
{
    static const double exponents[] = {8, 0, 2, 4, 16, 32};
    const lb_topology *topology = resources->topology;
    need_list needs = needs_of(topology, demand);
    lb_time unit = unit_of(topology);
    lb_circuit_schedule best = {0};
    bool is_possible = needs.count > 0 && resources->budget > 0 && unit <= LB_MAX_SLICE;
    size_t attempts = !is_possible ? 0 : needs.count > MANY_PAIRS / 4 ? 1 : LB_COUNT(exponents);
    for (size_t i = 0; i < attempts; i++) {
        lb_circuit_schedule other =
            decompose(resources, needs, unit, 1 / cycles_for(resources, needs, unit), exponents[i]);
        bool is_better =
            i == 0 || lb_schedule_cycle(topology, &other) < lb_schedule_cycle(topology, &best);
        lb_schedule_clear(is_better ? &best : &other);
        best = is_better ? other : best;
    }
    free(needs.all);
    return best;
}

/* When the last pair is done, if all begin with the cycle. */
static double time_to_serve(const lb_topology *topology, need_list needs,
                            const lb_circuit_schedule *schedule)
{
    double *lit = lb_calloc(needs.count + 1, sizeof *lit); /* in a cycle, by need */
    need **served = lb_calloc(schedule->circuit_count + 1, sizeof(need *));
    for (size_t i = 0; i < schedule->circuit_count; i++) {
        const lb_scheduled_circuit *each = &schedule->circuits[i];
        served[i] = bsearch(&(need){ordered(each->hosts[0], each->hosts[1]), 0}, needs.all,
                            needs.count, sizeof(need), by_hosts);
        if (served[i])
            lit[served[i] - needs.all] +=
                (double)(schedule->lengths[each->slice] * schedule->slice);
    }
    double cycle = (double)lb_schedule_cycle(topology, schedule);
    double *given = lb_calloc(needs.count + 1, sizeof *given); /* in its last cycle so far */
    double latest = 0;
    double start = 0;
    for (size_t slice = 0, i = 0; slice < schedule->slices; slice++) {
        double length = (double)(schedule->lengths[slice] * schedule->slice);
        start += (double)topology->optical.setup;
        for (; i < schedule->circuit_count && schedule->circuits[i].slice == slice; i++) {
            if (!served[i])
                continue;
            size_t pair = (size_t)(served[i] - needs.all);
            double whole = MAX(ceil(served[i]->time / lit[pair]) - 1, 0);
            double rest = served[i]->time - whole * lit[pair] - given[pair];
            if (rest > 0 || given[pair] == 0)
                latest = MAX(latest, whole * cycle + start + MIN(rest, length));
            given[pair] += length;
        }
        start += length;
    }
    free(lit);
    free(given);
    free(served);
    return latest;
}

lb_schedule_seconds lb_schedule_seconds_of(const lb_plan_resources *resources,
                                           const lb_demand *demand,
                                           const lb_circuit_schedule *schedule)
{
    const lb_topology *topology = resources->topology;
    need_list needs = needs_of(topology, demand);
    double *loads = lb_calloc(topology->host_count, sizeof *loads);
    lb_schedule_seconds seconds = {
        add_up(resources, needs, (double)topology->optical.setup, loads) / LB_SECOND,
        time_to_serve(topology, needs, schedule) / LB_SECOND};
    free(loads);
    free(needs.all);
    return seconds;
}
