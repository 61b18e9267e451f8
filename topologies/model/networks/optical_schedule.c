#include "topologies/model/networks/optical_schedule.h"

#include <string.h>

#include "common/memory.h"
#include "common/printable.h"
#include "common/units.h"
#include "topologies/model/schedule.h"

#define MATCHINGS_EXAMPLE "[[[h0, h1], [h2, h3]], [[h0, h2], [h1, h3]]]"

typedef struct {
    lb_time slice;
    const lb_value *kind, *matchings;
} schedule_section;

static const lb_key keys[] = {
    {"kind", lb_key_keep, offsetof(schedule_section, kind), "round-robin", .synonyms = "type"},
    {"slice", lb_key_duration, offsetof(schedule_section, slice), "200us", .required = true,
     .max = 60, .synonyms = "slot duration"},
    {"matchings", lb_key_keep_list, offsetof(schedule_section, matchings), MATCHINGS_EXAMPLE,
     .synonyms = "slices circuits"},
};
static const lb_section section = {"under 'schedule'", LB_SCHEDULE_EXAMPLE, keys, LB_COUNT(keys)};

static bool read_circuit(const lb_topology *topology, const lb_value *value,
                         lb_circuit_schedule *schedule, lb_error *error)
{
    lb_host_pair pair = {0, 0};
    if (value->kind != LB_VALUE_LIST || value->count != 2 ||
        value->items[0]->kind != LB_VALUE_TEXT || value->items[1]->kind != LB_VALUE_TEXT)
        return lb_bad_input_at(error, value,
                               "a matching is a list of circuits, and each of those is a list of "
                               "two hosts; write for example matchings: " MATCHINGS_EXAMPLE);
    for (size_t i = 0; i < 2; i++)
        if (!lb_topology_host(topology, value->items[i]->text, i ? &pair.b : &pair.a, error))
            return lb_bad_input_at(error, value->items[i], "%s", error->text);
    return lb_schedule_add_circuit(schedule, topology, topology->optical.circuits, pair, error) ||
           lb_bad_input_at(error, value, "%s", error->text);
}

static bool read_matchings(const lb_topology *topology, const lb_value *list,
                           lb_circuit_schedule *schedule, lb_error *error)
{
    for (size_t i = 0; i < list->count; i++) {
        const lb_value *matching = list->items[i];
        if (matching->kind != LB_VALUE_LIST)
            return lb_bad_input_at(error, matching,
                                   "a matching is a list of circuits; write for example "
                                   "matchings: " MATCHINGS_EXAMPLE);
        if (!lb_schedule_add_slice(schedule, 1, error))
            return lb_bad_input_at(error, matching, "%s", error->text);
        for (size_t k = 0; k < matching->count; k++)
            if (!read_circuit(topology, matching->items[k], schedule, error))
                return false;
    }
    return schedule->circuit_count > 0 ||
           lb_bad_input_at(error, list,
                           "this schedule joins no hosts; write for example "
                           "matchings: " MATCHINGS_EXAMPLE);
}

static bool read_slices(const lb_topology *topology, const lb_value *value,
                        lb_circuit_schedule *schedule, lb_error *error)
{
    schedule_section given = {0};
    if (!lb_section_read(&section, value, &given, error))
        return false;
    schedule->slice = given.slice;
    if (!lb_schedule_check_slice(topology, given.slice, error))
        return lb_bad_input_at(error, lb_map_value(value, "slice"), "%s", error->text);
    if (!given.kind == !given.matchings)
        return lb_bad_input_at(error, value,
                               "a schedule has either 'kind: round-robin' or 'matchings'; %s",
                               given.kind ? "remove one of them" : "add one of them");
    if (given.matchings)
        return read_matchings(topology, given.matchings, schedule, error);
    if (strcmp(given.kind->text, "round-robin") != 0)
        return lb_bad_input_at(error, given.kind,
                               "there is no kind of schedule '%s'; write round-robin, or list "
                               "'matchings' in place of 'kind'",
                               LB_SHOWN(given.kind->text));
    return lb_schedule_add_round_robin(schedule, topology, topology->optical.circuits, error) ||
           lb_bad_input_at(error, given.kind, "%s", error->text);
}

bool lb_optical_read_schedule(lb_topology *topology, const lb_value *optical, lb_error *error)
{
    static const lb_key key = {"schedule", .example = LB_SCHEDULE_EXAMPLE};
    const lb_value *value = lb_map_value(optical, "schedule");
    const lb_value *forwarding = lb_map_value(optical, "forwarding");
    const lb_value *attach = lb_map_value(optical, "attach");
    const lb_value *connect = lb_map_value(optical, "connect");
    if (!value)
        return !forwarding || lb_bad_input_at(error, forwarding,
                                              "'forwarding' is for a schedule; remove it, or add "
                                              "schedule: " LB_SCHEDULE_EXAMPLE);
    if (attach && strcmp(attach->text, "hosts") != 0)
        return lb_bad_input_at(error, attach,
                               "a schedule joins hosts, so it cannot go with 'attach: %s'; remove "
                               "'attach' or 'schedule'",
                               LB_SHOWN(attach->text));
    if (connect && connect->count > 0)
        return lb_bad_input_at(error, connect,
                               "a schedule takes all optical ports, so no circuit can stand beside "
                               "it; remove 'connect' or 'schedule'");
    lb_circuit_schedule *schedule = topology->optical.schedule = lb_calloc(1, sizeof *schedule);
    if (forwarding && !lb_schedule_parse_forwarding(forwarding->text, &schedule->forwarding, error))
        return lb_bad_input_at(error, forwarding, "%s", error->text);
    return lb_key_expect(&key, value, LB_VALUE_MAP, error) &&
           read_slices(topology, value, schedule, error);
}

void lb_optical_print_schedule(const lb_topology *topology, FILE *out)
{
    const lb_optical *optical = &topology->optical;
    fprintf(out, "  optical: %s, set-up %s, threshold %s\n  schedule: %s\n",
            lb_link_parameters_describe(&optical->parameters).text,
            lb_format_duration(optical->setup).text,
            lb_format_bytes(lb_schedule_threshold(topology, optical->schedule)).text,
            lb_schedule_describe(topology, optical->schedule).text);
}
