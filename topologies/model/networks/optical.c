/* The optical circuit switch, from the section `optical`. Every host has the same number of ports
 * on it. The controller joins pairs of ports into circuits; the file lists the standing ones. */
#include <string.h>

#include "common/memory.h"
#include "common/units.h"
#include "topologies/model/networks/build.h"
#include "topologies/model/networks/network.h"
#include "topologies/model/networks/optical_schedule.h"
#include "topologies/model/schedule.h"

#define EXAMPLE "{rate: 1Gbit, circuits: 8}"
#define UNSET UINT64_MAX

typedef struct {
    lb_optical settings;
    const lb_value *connect;
} optical_section;

static const lb_key file_key = {"optical", lb_key_skip, .example = EXAMPLE};
static const lb_key keys[] = {
    LB_LINK_PARAMETERS_KEYS(offsetof(optical_section, settings.parameters), "1Gbit", true),
    {"circuits", lb_key_count, offsetof(optical_section, settings.circuits), "8",
     .max = LB_MAX_CIRCUITS, .synonyms = "budget"},
    {"ports", lb_key_count, offsetof(optical_section, settings.ports), "1", .min = 1,
     .max = LB_MAX_OPTICAL_PORTS},
    {"setup", lb_key_duration, offsetof(optical_section, settings.setup), "5ms", .max = 60},
    {"threshold", lb_key_size, offsetof(optical_section, settings.threshold), .example = "8KiB"},
    {"connect", lb_key_keep_list, offsetof(optical_section, connect),
     .example = "[[h0, h4], [h1, h12]]"},
    {"schedule", lb_key_skip, .example = LB_SCHEDULE_EXAMPLE, .synonyms = "rotor"},
    {"forwarding", lb_key_skip, .example = "two-hop"},
};
static const lb_section section = {"under 'optical'", EXAMPLE, keys, LB_COUNT(keys)};

static const lb_link_properties link_kinds[] = {
    {LB_LINK_OPTICAL, "optical", .timed = LB_ALL_LINK_PARAMETERS},
};

static bool read_pair(const lb_topology *topology, const lb_value *value, lb_host_pair *pair,
                      lb_error *error)
{
    if (value->kind != LB_VALUE_LIST || value->count != 2 ||
        value->items[0]->kind != LB_VALUE_TEXT || value->items[1]->kind != LB_VALUE_TEXT)
        return lb_bad_input_at(
            error, value,
            "a circuit is a list of two hosts; write for example connect: [[h0, h1]]");
    for (size_t i = 0; i < 2; i++)
        if (!lb_topology_host(topology, value->items[i]->text, i ? &pair->b : &pair->a, error))
            return lb_bad_input_at(error, value->items[i], "%s", error->text);
    if (pair->a == pair->b)
        return lb_bad_input_at(
            error, value, "this circuit joins h%u to itself; name two different hosts", pair->a);
    return true;
}

static bool joins(lb_host_pair pair, uint32_t host)
{
    return pair.a == host || pair.b == host;
}

static bool circuit_fits(const lb_optical *optical, lb_host_pair pair, const lb_value *value,
                         lb_error *error)
{
    uint32_t used[2] = {0, 0};
    for (size_t i = 0; i < optical->connect_count; i++) {
        lb_host_pair earlier = optical->connect[i];
        if (joins(earlier, pair.a) && joins(earlier, pair.b))
            return lb_bad_input_at(
                error, value, "h%u and h%u are connected twice; keep one circuit", pair.a, pair.b);
        used[0] += joins(earlier, pair.a);
        used[1] += joins(earlier, pair.b);
    }
    for (size_t i = 0; i < 2; i++)
        if (used[i] == optical->ports)
            return lb_bad_input_at(
                error, value->items[i],
                "h%u has no free optical port, as 'ports' is %u; raise 'ports' or "
                "connect another host",
                i ? pair.b : pair.a, optical->ports);
    if (optical->connect_count == optical->circuits)
        return lb_bad_input_at(error, value,
                               "this circuit is over the budget, as 'circuits' is %u; raise "
                               "'circuits' or connect fewer hosts",
                               optical->circuits);
    return true;
}

static bool add_circuits(lb_topology *topology, const lb_value *list, lb_error *error)
{
    lb_optical *optical = &topology->optical;
    if (!list)
        return true;
    optical->connect = lb_calloc(list->count, sizeof *optical->connect);
    for (size_t i = 0; i < list->count; i++) {
        lb_host_pair pair = {0, 0};
        if (!read_pair(topology, list->items[i], &pair, error) ||
            !circuit_fits(optical, pair, list->items[i], error))
            return false;
        optical->connect[optical->connect_count++] = pair;
    }
    return true;
}

/* The bandwidth-delay product, where there is one. */
static uint64_t default_threshold(const lb_link_parameters *link)
{
    if (link->delay == 0 || link->rate == LB_RATE_UNLIMITED)
        return LB_DEFAULT_THRESHOLD;
    return (uint64_t)((unsigned __int128)link->rate * (uint64_t)link->delay / (8 * LB_SECOND));
}

/* Each port number has an IP network of its own. */
static void add_switch(lb_topology *topology)
{
    lb_optical *optical = &topology->optical;
    optical->node =
        lb_topology_add_switch(topology, LB_NODE_OPTICAL_SWITCH, "o0", 0, topology->host_count);
    optical->first_link = topology->link_count;
    for (uint32_t host = 0; host < topology->host_count; host++) {
        for (uint32_t port = 0; port < optical->ports; port++) {
            uint32_t network = LB_OPTICAL_NETWORK + (port << (32 - LB_NETWORK_PREFIX));
            lb_link *link = lb_topology_add_link(
                topology, LB_LINK_OPTICAL, optical->parameters,
                lb_host_end(host, "opt", port, network),
                lb_switch_end(optical->node, host * optical->ports + port + 1));
            size_t length = strlen(link->name);
            if (port > 0)
                snprintf(link->name + length, sizeof link->name - length, ".%u", port);
        }
    }
}

static bool expand(lb_topology *topology, const lb_topology_file *file, lb_error *error)
{
    const lb_value *value = lb_map_value(file->root, file_key.name);
    optical_section given = {.settings = {.ports = 1, .threshold = UNSET}};
    topology->optical.node = LB_NO_NODE;
    if (!value)
        return true;
    if (!lb_key_expect(&file_key, value, LB_VALUE_MAP, error) ||
        !lb_section_read_among(&section, file->sections, value, &given, error))
        return false;
    if (!lb_check_link_at(topology, &given.settings.parameters, value, error))
        return false;
    given.settings.is_threshold_set = given.settings.threshold != UNSET;
    if (!given.settings.is_threshold_set)
        given.settings.threshold = default_threshold(&given.settings.parameters);
    if (!lb_map_value(value, "circuits"))
        given.settings.circuits = topology->host_count * given.settings.ports / 2;
    topology->optical = given.settings;
    add_switch(topology);
    return lb_optical_read_schedule(topology, value, error) &&
           add_circuits(topology, given.connect, error);
}

const lb_link *lb_topology_optical_link(const lb_topology *topology, uint32_t host, uint32_t port)
{
    size_t ports = topology->optical.ports;
    return &topology->links[topology->optical.first_link + host * ports + port];
}

static json_t *to_json(const lb_topology *topology)
{
    const lb_optical *optical = &topology->optical;
    if (optical->node == LB_NO_NODE)
        return json_null();
    json_t *connect = json_array();
    for (size_t i = 0; i < optical->connect_count; i++)
        json_array_append_new(connect,
                              json_pack("[s, s]", topology->nodes[optical->connect[i].a].name,
                                        topology->nodes[optical->connect[i].b].name));
    return lb_link_parameters_add_json(
        &optical->parameters,
        json_pack("{s:i, s:i, s:f, s:I, s:o, s:o*}", "circuits", (int)optical->circuits, "ports",
                  (int)optical->ports, "setup_seconds", (double)optical->setup / (double)LB_SECOND,
                  "threshold", (json_int_t)optical->threshold, "connect", connect, "schedule",
                  optical->schedule ? lb_schedule_summary_json(topology, optical->schedule)
                                    : NULL));
}

static void print(const lb_topology *topology, FILE *out)
{
    const lb_optical *optical = &topology->optical;
    if (optical->schedule)
        lb_optical_print_schedule(topology, out);
    else if (optical->node != LB_NO_NODE)
        fprintf(out, "  optical: %s, %u circuit%s (%zu standing), set-up %s, threshold %s\n",
                lb_link_parameters_describe(&optical->parameters).text, optical->circuits,
                optical->circuits == 1 ? "" : "s", optical->connect_count,
                lb_format_duration(optical->setup).text, lb_format_bytes(optical->threshold).text);
}

const lb_network_kind lb_network_optical = {
    .name = "optical",
    .switch_kind = LB_NODE_OPTICAL_SWITCH,
    .keys = &file_key,
    .key_count = 1,
    .section = &section,
    .link_kinds = link_kinds,
    .link_kind_count = LB_COUNT(link_kinds),
    .expand = expand,
    .json = to_json,
    .print = print,
};
