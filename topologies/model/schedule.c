#include "topologies/model/schedule.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/memory.h"
#include "common/printable.h"
#include "common/units.h"
#include "topologies/model/attachment.h"

#define ETHERNET_HEADER 14
#define MAX_DEFAULT_THRESHOLD 65536
#define MATCHINGS_HINT                                                                             \
    "\"matchings\" must be \"round-robin\", or a list with the pairs of each slice, such as "      \
    "[[[\"h0\", \"h1\"]], [[\"h0\", \"h2\"]]]"

static const char *const forwardings[] = {
    [LB_FORWARD_DIRECT] = "direct", [LB_FORWARD_TWO_HOP] = "two-hop"};

bool lb_schedule_check_slice(const lb_topology *topology, lb_time slice, lb_error *error)
{
    uint32_t frame = topology->mtu + ETHERNET_HEADER;
    lb_time least = (lb_time)(frame * lb_link_byte_time(&topology->optical.parameters)) + 1;
    if (lb_circuits_are_switched(topology))
        return lb_bad_input(error,
                            "a schedule joins hosts; remove 'attach: %s', or use no schedule",
                            lb_attachment_of(topology)->name);
    if (topology->host_count > LB_MAX_SCHEDULED_HOSTS)
        return lb_bad_input(error,
                            "a schedule joins at most %d hosts, and there are %u; use fewer hosts, "
                            "or no schedule",
                            LB_MAX_SCHEDULED_HOSTS, topology->host_count);
    if (slice < LB_MIN_SLICE || slice > LB_MAX_SLICE)
        return lb_bad_input(error, "a slice lasts from %s to %s; write for example 200us",
                            lb_format_duration(LB_MIN_SLICE).text,
                            lb_format_duration(LB_MAX_SLICE).text);
    return slice >= least ||
           lb_bad_input(error,
                        "a frame of %u bytes does not fit in a slice of %s; make the slice at "
                        "least %s, raise the optical 'rate' or lower 'mtu'",
                        frame, lb_format_duration(slice).text, lb_format_duration(least).text);
}

bool lb_schedule_add_slice(lb_circuit_schedule *schedule, uint64_t length, lb_error *error)
{
    if (schedule->slices == LB_MAX_SLICES)
        return lb_bad_input(error, "a schedule has at most %d slices; use fewer, or more 'ports'",
                            LB_MAX_SLICES);
    if (length < 1 || length > (uint64_t)(LB_MAX_SLICE / schedule->slice))
        return lb_bad_input(error, "length %u must be a whole number from 1 to %lld",
                            schedule->slices + 1, (long long)(LB_MAX_SLICE / schedule->slice));
    schedule->lengths = lb_grown(schedule->lengths, schedule->slices, sizeof *schedule->lengths);
    schedule->lengths[schedule->slices++] = (uint32_t)length;
    return true;
}

static void append(lb_circuit_schedule *schedule, lb_scheduled_circuit circuit)
{
    schedule->circuits = lb_grown(schedule->circuits, schedule->circuit_count, sizeof circuit);
    schedule->circuits[schedule->circuit_count++] = circuit;
}

bool lb_schedule_add_circuit(lb_circuit_schedule *schedule, const lb_topology *topology,
                             uint32_t budget, lb_host_pair pair, lb_error *error)
{
    if (pair.a == pair.b)
        return lb_bad_input(error, "this circuit joins h%u to itself; name two different hosts",
                            pair.a);
    lb_scheduled_circuit fresh = {schedule->slices - 1, {pair.a, pair.b}, {0, 0}};
    uint32_t others = 0;
    for (size_t i = schedule->circuit_count; i-- > 0 && schedule->circuits[i].slice == fresh.slice;
         others++)
        for (size_t ends = 0; ends < 4; ends++)
            fresh.ports[ends / 2] += schedule->circuits[i].hosts[ends % 2] == fresh.hosts[ends / 2];
    for (size_t end = 0; end < 2; end++)
        if (fresh.ports[end] == topology->optical.ports)
            return lb_bad_input(error,
                                "h%u has no free optical port in this matching, as 'ports' is %u; "
                                "raise 'ports' or move the circuit to another matching",
                                fresh.hosts[end], topology->optical.ports);
    uint32_t rivals = 0;
    for (size_t i = schedule->circuit_count - others; i < schedule->circuit_count; i++)
        rivals += lb_circuits_share_wavelengths(
            topology, pair,
            (lb_host_pair){schedule->circuits[i].hosts[0], schedule->circuits[i].hosts[1]});
    if (rivals > 0 && rivals >= topology->optical.wavelengths)
        return lb_refuse_wavelength(topology, pair, error);
    if (others == budget)
        return lb_bad_input(error,
                            "a matching has more circuits than the budget of %u; raise 'circuits' "
                            "or leave it out",
                            budget);
    append(schedule, fresh);
    return true;
}

/* The circle method: in round r, two hosts meet if their numbers add up to r, modulo an odd number
 * of rounds. That leaves one host over, which meets the last of an even number or else rests. The
 * ports of a host are in different rounds. */
bool lb_schedule_add_round_robin(lb_circuit_schedule *schedule, const lb_topology *topology,
                                 uint32_t budget, lb_error *error)
{
    uint32_t hosts = topology->host_count;
    uint32_t ports = topology->optical.ports;
    if (hosts < 2)
        return lb_bad_input(error, "a schedule needs two hosts or more; add hosts");
    uint32_t rounds = hosts % 2 ? hosts : hosts - 1;
    for (uint32_t round = 0; round < roundup(rounds, ports); round++) {
        if (round % ports == 0 && !lb_schedule_add_slice(schedule, 1, error))
            return false;
        for (uint32_t a = 0; a < rounds; a++) {
            uint32_t b = (round + rounds - a) % rounds;
            b = b == a ? rounds : b;
            if (a < b && b < hosts &&
                !lb_schedule_add_circuit(schedule, topology, budget, (lb_host_pair){a, b}, error))
                return false;
        }
    }
    return true;
}

bool lb_schedule_parse_forwarding(const char *text, lb_schedule_forwarding *forwarding,
                                  lb_error *error)
{
    for (*forwarding = 0; *forwarding < LB_COUNT(forwardings); ++*forwarding)
        if (strcmp(text, forwardings[*forwarding]) == 0)
            return true;
    return lb_bad_input(error, "there is no forwarding '%s'; use direct or two-hop",
                        LB_SHOWN(text));
}

const char *lb_schedule_forwarding_name(lb_schedule_forwarding forwarding)
{
    return forwardings[forwarding];
}

lb_circuit_schedule lb_schedule_copy(const lb_circuit_schedule *schedule)
{
    lb_circuit_schedule copy = {.slice = schedule->slice,
                                .forwarding = schedule->forwarding,
                                .threshold = schedule->threshold};
    for (uint32_t slice = 0; slice < schedule->slices; slice++)
        lb_schedule_add_slice(&copy, schedule->lengths[slice], &(lb_error){0});
    for (size_t i = 0; i < schedule->circuit_count; i++)
        append(&copy, schedule->circuits[i]);
    return copy;
}

void lb_schedule_clear(lb_circuit_schedule *schedule)
{
    free(schedule->circuits);
    free(schedule->lengths);
    *schedule = (lb_circuit_schedule){0};
}

static uint32_t longest_length(const lb_circuit_schedule *schedule)
{
    uint32_t longest = 1;
    for (uint32_t slice = 0; slice < schedule->slices; slice++)
        longest = MAX(longest, schedule->lengths[slice]);
    return longest;
}

json_t *lb_schedule_json(const lb_topology *topology, const lb_circuit_schedule *schedule)
{
    json_t *matchings = json_array();
    json_t *lengths = longest_length(schedule) > 1 ? json_array() : NULL;
    for (uint32_t slice = 0; slice < schedule->slices; slice++) {
        json_array_append_new(matchings, json_array());
        if (lengths)
            json_array_append_new(lengths, json_integer(schedule->lengths[slice]));
    }
    for (size_t i = 0; i < schedule->circuit_count; i++) {
        const lb_scheduled_circuit *each = &schedule->circuits[i];
        json_array_append_new(json_array_get(matchings, each->slice),
                              json_pack("[ss]", topology->nodes[each->hosts[0]].name,
                                        topology->nodes[each->hosts[1]].name));
    }
    return json_pack("{sI so so* ss so*}", "slice_ns", (json_int_t)schedule->slice, "matchings",
                     matchings, "lengths", lengths, "forwarding", forwardings[schedule->forwarding],
                     "threshold",
                     schedule->threshold ? json_integer((json_int_t)schedule->threshold) : NULL);
}

json_t *lb_schedule_summary_json(const lb_topology *topology, const lb_circuit_schedule *schedule)
{
    json_t *json = lb_schedule_json(topology, schedule);
    json_object_update_new(
        json,
        json_pack("{sI sI}", "cycle_ns", (json_int_t)lb_schedule_cycle(topology, schedule),
                  "threshold", (json_int_t)MAX(lb_schedule_threshold(topology, schedule), 1)));
    return json;
}

static bool parse_matching(const lb_topology *topology, uint32_t budget, const json_t *pairs,
                           lb_circuit_schedule *schedule, lb_error *error)
{
    if (!json_is_array(pairs))
        return lb_bad_input(error, "matching %u is no list; " MATCHINGS_HINT, schedule->slices);
    for (size_t i = 0; i < json_array_size(pairs); i++) {
        const char *a = NULL;
        const char *b = NULL;
        lb_host_pair pair;
        if (json_unpack(json_array_get(pairs, i), "[ss!]", &a, &b) != 0)
            return lb_bad_input(error, "circuit %zu of matching %u is no pair; " MATCHINGS_HINT,
                                i + 1, schedule->slices);
        if (!lb_topology_host(topology, a, &pair.a, error) ||
            !lb_topology_host(topology, b, &pair.b, error) ||
            !lb_schedule_add_circuit(schedule, topology, budget, pair, error))
            return lb_bad_input(error, "circuit %zu of matching %u: %s", i + 1, schedule->slices,
                                error->text);
    }
    return true;
}

static bool parse(const lb_topology *topology, uint32_t budget, const json_t *json,
                  lb_circuit_schedule *schedule, lb_error *error)
{
    const json_t *matchings = json_object_get(json, "matchings");
    const json_t *slice = json_object_get(json, "slice_ns");
    const json_t *forwarding = json_object_get(json, "forwarding");
    bool is_round_robin =
        json_is_string(matchings) && strcmp(json_string_value(matchings), "round-robin") == 0;
    if (!is_round_robin && !json_is_array(matchings))
        return lb_bad_input(error, MATCHINGS_HINT);
    if (!is_round_robin && json_array_size(matchings) == 0)
        return true;
    if (topology->optical.node == LB_NO_NODE)
        return lb_bad_input(error,
                            "%s has no optical network; add an `optical` section to its file",
                            topology->name);
    if (!json_is_integer(slice))
        return lb_bad_input(error, "\"slice_ns\" must be a whole number, such as 200000");
    schedule->slice = json_integer_value(slice);
    if (!lb_schedule_check_slice(topology, schedule->slice, error))
        return lb_bad_input(error, "\"slice_ns\": %s", error->text);
    if (forwarding && !json_is_string(forwarding))
        return lb_bad_input(error, "\"forwarding\" must be \"direct\" or \"two-hop\"");
    if (forwarding &&
        !lb_schedule_parse_forwarding(json_string_value(forwarding), &schedule->forwarding, error))
        return false;
    const json_t *lengths = json_object_get(json, "lengths");
    const json_t *threshold = json_object_get(json, "threshold");
    if (threshold && json_integer_value(threshold) < 1)
        return lb_bad_input(error, "\"threshold\" must be a whole number of bytes, from 1");
    schedule->threshold = (uint64_t)json_integer_value(threshold);
    if (lengths && (is_round_robin || json_array_size(lengths) != json_array_size(matchings)))
        return lb_bad_input(error, "\"lengths\" must have one number for each listed matching");
    if (is_round_robin)
        return lb_schedule_add_round_robin(schedule, topology, budget, error);
    for (size_t i = 0; i < json_array_size(matchings); i++) {
        json_int_t length = lengths ? json_integer_value(json_array_get(lengths, i)) : 1;
        if (!lb_schedule_add_slice(schedule, (uint64_t)length, error) ||
            !parse_matching(topology, budget, json_array_get(matchings, i), schedule, error))
            return false;
    }
    return true;
}

bool lb_schedule_parse(const lb_topology *topology, uint32_t budget, const json_t *json,
                       lb_circuit_schedule *schedule, lb_error *error)
{
    *schedule = (lb_circuit_schedule){0};
    if (parse(topology, budget, json, schedule, error))
        return true;
    lb_schedule_clear(schedule);
    return false;
}

lb_time lb_schedule_cycle(const lb_topology *topology, const lb_circuit_schedule *schedule)
{
    lb_time cycle = 0;
    for (uint32_t slice = 0; slice < schedule->slices; slice++)
        cycle += topology->optical.setup + schedule->lengths[slice] * schedule->slice;
    return cycle;
}

uint32_t *lb_schedule_meetings(const lb_topology *topology, const lb_circuit_schedule *schedule)
{
    size_t hosts = topology->host_count;
    uint32_t *meetings = lb_calloc(hosts * hosts, sizeof *meetings);
    for (size_t i = 0; i < schedule->circuit_count; i++)
        for (size_t end = 0; end < 2; end++)
            meetings[schedule->circuits[i].hosts[end] * hosts +
                     schedule->circuits[i].hosts[!end]] +=
                schedule->lengths[schedule->circuits[i].slice];
    return meetings;
}

uint32_t lb_schedule_largest_matching(const lb_circuit_schedule *schedule)
{
    uint32_t largest = 0;
    uint32_t count = 0;
    for (size_t i = 0; i < schedule->circuit_count; i++) {
        count =
            i > 0 && schedule->circuits[i - 1].slice == schedule->circuits[i].slice ? count + 1 : 1;
        largest = MAX(largest, count);
    }
    return largest;
}

/* A message waits half a cycle on average, so one that the packet network carries in that time is
 * better off there. All hosts share that network, though, so bulk data stays off it in any case. */
uint64_t lb_schedule_threshold(const lb_topology *topology, const lb_circuit_schedule *schedule)
{
    if (schedule->threshold)
        return schedule->threshold;
    if (topology->optical.is_threshold_set || !schedule->slices)
        return topology->optical.threshold;
    double byte_time = lb_link_byte_time(lb_topology_host_parameters(topology, 0));
    double wait = (double)lb_schedule_cycle(topology, schedule) / 2;
    if (wait >= MAX_DEFAULT_THRESHOLD * byte_time)
        return MAX_DEFAULT_THRESHOLD;
    return MAX((uint64_t)(wait / byte_time) / 1024 * 1024, LB_DEFAULT_THRESHOLD);
}

lb_text lb_schedule_describe(const lb_topology *topology, const lb_circuit_schedule *schedule)
{
    uint32_t longest = longest_length(schedule);
    return lb_sprintf("%u slice%s of %s%s in a cycle of %s, %s forwarding", schedule->slices,
                      schedule->slices == 1 ? "" : "s", longest > 1 ? "up to " : "",
                      lb_format_duration(longest * schedule->slice).text,
                      lb_format_duration(lb_schedule_cycle(topology, schedule)).text,
                      forwardings[schedule->forwarding]);
}

void lb_schedule_print_slices(const lb_topology *topology, const lb_circuit_schedule *schedule,
                              FILE *out)
{
    size_t i = 0;
    for (uint32_t slice = 0; slice < schedule->slices; slice++) {
        fprintf(out, "%5u  %-13s", slice + 1,
                lb_format_duration(schedule->lengths[slice] * schedule->slice).text);
        for (; i < schedule->circuit_count && schedule->circuits[i].slice == slice; i++)
            fprintf(out, " %s-%s", topology->nodes[schedule->circuits[i].hosts[0]].name,
                    topology->nodes[schedule->circuits[i].hosts[1]].name);
        putc('\n', out);
    }
}
