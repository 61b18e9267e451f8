/* The optical circuit switch, from the section `optical`. Its ports lead to the nodes that
 * `attach` says. The controller joins pairs of ports into circuits; the file lists the standing
 * ones. */
#include <string.h>
#include <strings.h>
#include <sys/param.h>

#include "common/memory.h"
#include "common/printable.h"
#include "common/units.h"
#include "topologies/model/attachment.h"
#include "topologies/model/networks/build.h"
#include "topologies/model/networks/network.h"
#include "topologies/model/networks/optical_schedule.h"
#include "topologies/model/schedule.h"

#define EXAMPLE "{rate: 1Gbit, circuits: 8}"
#define BLOCKS_EXAMPLE "{count: 4, ports: 8}"
#define UNSET UINT64_MAX

typedef struct {
    lb_optical settings;
    const lb_value *connect, *blocks;
} optical_section;

typedef struct {
    uint32_t count, ports;
} block_pool;

static bool read_attach(const lb_key *key, const lb_value *value, void *field, lb_error *error)
{
    if (!lb_key_expect(key, value, LB_VALUE_TEXT, error))
        return false;
    for (lb_attach kind = 0; kind < LB_ATTACH_KINDS; kind++) {
        if (strcasecmp(value->text, lb_attachments[kind].name) == 0) {
            *(lb_attach *)field = kind;
            return true;
        }
    }
    return lb_bad_input_at(error, value, "attach: there is no '%s'; write hosts, leaves or hfast",
                           LB_SHOWN(value->text));
}

static const lb_key block_keys[] = {
    {"count", lb_key_count, offsetof(block_pool, count), "4", .required = true, .min = 1,
     .max = LB_MAX_BLOCKS},
    {"ports", lb_key_count, offsetof(block_pool, ports), "8", .required = true, .min = 2,
     .max = LB_MAX_SWITCH_OPTICAL_PORTS},
};
static const lb_section block_section = {"under 'blocks'", BLOCKS_EXAMPLE, block_keys,
                                         LB_COUNT(block_keys)};

static const lb_key file_key = {"optical", lb_key_skip, .example = EXAMPLE};
static const lb_key keys[] = {
    LB_LINK_PARAMETERS_KEYS(offsetof(optical_section, settings.parameters), "1Gbit", true),
    {"circuits", lb_key_count, offsetof(optical_section, settings.circuits), "8",
     .max = LB_MAX_CIRCUITS, .synonyms = "budget"},
    {"ports", lb_key_count, offsetof(optical_section, settings.ports), "1", .min = 1,
     .max = LB_MAX_SWITCH_OPTICAL_PORTS},
    {"attach", read_attach, offsetof(optical_section, settings.attach), .example = "leaves"},
    {"wavelengths", lb_key_count, offsetof(optical_section, settings.wavelengths), "2", .min = 1,
     .max = LB_MAX_CIRCUITS},
    {"blocks", lb_key_keep_map, offsetof(optical_section, blocks), .example = BLOCKS_EXAMPLE},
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
            error, value, "a circuit is a list of two %s; write for example connect: [[%s]]",
            lb_attachment_of(topology)->ends, lb_attachment_of(topology)->example);
    for (size_t i = 0; i < 2; i++)
        if (!lb_topology_circuit_end(topology, value->items[i]->text, i ? &pair->b : &pair->a,
                                     error))
            return lb_bad_input_at(error, value->items[i], "%s", error->text);
    if (pair->a == pair->b)
        return lb_bad_input_at(error, value,
                               "this circuit joins %s to itself; name two different %s",
                               topology->nodes[pair->a].name, lb_attachment_of(topology)->ends);
    return true;
}

static bool joins(lb_host_pair pair, uint32_t host)
{
    return pair.a == host || pair.b == host;
}

static bool circuit_fits(const lb_topology *topology, lb_host_pair pair, const lb_value *value,
                         lb_error *error)
{
    const lb_optical *optical = &topology->optical;
    const lb_node *ends[2] = {&topology->nodes[pair.a], &topology->nodes[pair.b]};
    uint32_t used[2] = {0, 0};
    for (size_t i = 0; i < optical->connect_count; i++) {
        lb_host_pair earlier = optical->connect[i];
        if (joins(earlier, pair.a) && joins(earlier, pair.b) &&
            !lb_circuit_may_repeat(topology, pair))
            return lb_bad_input_at(error, value, "%s and %s are connected twice; keep one circuit",
                                   ends[0]->name, ends[1]->name);
        used[0] += joins(earlier, pair.a);
        used[1] += joins(earlier, pair.b);
    }
    for (size_t i = 0; i < 2; i++)
        if (used[i] == ends[i]->optical_ports)
            return lb_bad_input_at(
                error, value->items[i],
                "%s has no free optical port, as 'ports' is %u; raise 'ports' or "
                "connect another %s",
                ends[i]->name, ends[i]->optical_ports,
                ends[i]->kind == LB_NODE_HOST ? "host" : "switch");
    if (lb_wavelengths_left(topology, optical->connect, optical->connect_count, pair) == 0)
        return lb_refuse_wavelength(topology, pair, error) ||
               lb_bad_input_at(error, value, "%s", error->text);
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
            !circuit_fits(topology, pair, list->items[i], error))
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

/* At hosts, each port number has an IP network of its own. At a switch, the optical ports follow
 * its others. */
static void add_links(lb_topology *topology, uint32_t node, uint32_t ports)
{
    lb_optical *optical = &topology->optical;
    bool is_host = node < topology->host_count;
    uint32_t last = 0;
    for (uint32_t directed = 0; !is_host && directed < 2 * topology->packet_link_count; directed++)
        if (lb_directed_link_source(topology, directed)->node == node)
            last = MAX(last, lb_directed_link_source(topology, directed)->port);
    topology->nodes[node].optical_ports = ports;
    topology->nodes[node].first_optical_link = (uint32_t)topology->link_count;
    for (uint32_t port = 0; port < ports; port++) {
        uint32_t network = LB_OPTICAL_NETWORK + (port << (32 - LB_NETWORK_PREFIX));
        lb_link *link = lb_topology_add_link(
            topology, LB_LINK_OPTICAL, optical->parameters,
            is_host ? lb_host_end(node, "opt", port, network) : lb_switch_end(node, ++last),
            lb_switch_end(optical->node, (uint32_t)++optical->link_count));
        if (port > 0)
            snprintf(link->name, sizeof link->name, "%s-o0.%u", topology->nodes[node].name, port);
    }
}

static bool attach_to_leaves(lb_topology *topology, const lb_value *place, lb_error *error)
{
    if (topology->leaf_count < 2)
        return lb_bad_input_at(error, place,
                               "circuits between leaves need two leaf switches, and there is one; "
                               "add leaves, or remove 'attach'");
    for (uint32_t leaf = 0; leaf < topology->leaf_count; leaf++) {
        uint32_t node = lb_topology_leaf_node(topology, leaf);
        if (node < topology->host_count)
            return lb_bad_input_at(
                error, place, "h%u has no leaf switch; link it to one, or remove 'attach'", node);
        add_links(topology, node, topology->optical.ports);
    }
    topology->optical.ports = 0;
    return true;
}

static bool add_blocks(lb_topology *topology, const lb_value *value, lb_error *error)
{
    block_pool pool = {0, 0};
    if (!lb_section_read(&block_section, value, &pool, error))
        return false;
    topology->optical.blocks = pool.count;
    for (uint32_t block = 0; block < pool.count; block++) {
        char name[sizeof topology->nodes->name];
        snprintf(name, sizeof name, "b%u", block);
        if (lb_topology_node_named(topology, name) != LB_NO_NODE)
            return lb_bad_input_at(error, value, "a switch has the name of the block %s; rename it",
                                   name);
        add_links(topology, lb_topology_add_switch(topology, LB_NODE_BLOCK, name, 0, 0),
                  pool.ports);
    }
    return true;
}

static bool add_ports(lb_topology *topology, const lb_value *map, const lb_value *blocks,
                      lb_error *error)
{
    lb_optical *optical = &topology->optical;
    const lb_attachment *attachment = lb_attachment_of(topology);
    const lb_value *place = lb_map_value(map, "attach");
    if (blocks && !attachment->has_blocks)
        return lb_bad_input_at(error, blocks, "only HFAST has 'blocks'; add attach: hfast");
    if (!blocks && attachment->has_blocks)
        return lb_bad_input_at(
            error, place, "HFAST needs packet switches; add for example blocks: " BLOCKS_EXAMPLE);
    if (attachment->at_hosts && optical->ports > LB_MAX_OPTICAL_PORTS)
        return lb_bad_input_at(error, lb_map_value(map, "ports"),
                               "ports: a host has from 1 to %d optical ports; use fewer",
                               LB_MAX_OPTICAL_PORTS);
    if (lb_circuits_are_switched(topology) && topology->host_count > LB_MAX_SWITCHED_HOSTS)
        return lb_bad_input_at(error, place, "attach: %s takes at most %d hosts; use fewer",
                               attachment->name, LB_MAX_SWITCHED_HOSTS);
    optical->node =
        lb_topology_add_switch(topology, LB_NODE_OPTICAL_SWITCH, "o0", 0, topology->host_count);
    optical->first_link = topology->link_count;
    for (uint32_t host = 0; host < topology->host_count && attachment->at_hosts; host++)
        add_links(topology, host, optical->ports);
    return (!attachment->at_leaves || attach_to_leaves(topology, place, error)) &&
           (!blocks || add_blocks(topology, blocks, error));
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
    topology->optical = given.settings;
    if (!add_ports(topology, value, given.blocks, error))
        return false;
    if (!lb_map_value(value, "circuits"))
        topology->optical.circuits = (uint32_t)topology->optical.link_count / 2;
    return lb_optical_read_schedule(topology, value, error) &&
           add_circuits(topology, given.connect, error);
}

const lb_link *lb_topology_optical_link(const lb_topology *topology, uint32_t node, uint32_t port)
{
    return &topology->links[topology->nodes[node].first_optical_link + port];
}

/* Of each node that the key `ports` speaks of. */
static uint32_t ports_each(const lb_topology *topology)
{
    return topology->nodes[topology->links[topology->optical.first_link].lower.node].optical_ports;
}

static uint32_t block_ports(const lb_topology *topology)
{
    return topology->nodes[topology->optical.node + 1].optical_ports;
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
        json_pack("{s:s, s:o, s:o, s:i, s:i, s:f, s:I, s:o, s:o*}", "attach",
                  lb_attachment_of(topology)->name, "wavelengths",
                  optical->wavelengths ? json_integer(optical->wavelengths) : json_null(), "blocks",
                  optical->blocks ? json_pack("{s:i, s:i}", "count", (int)optical->blocks, "ports",
                                              (int)block_ports(topology))
                                  : json_null(),
                  "circuits", (int)optical->circuits, "ports", (int)ports_each(topology),
                  "setup_seconds", (double)optical->setup / (double)LB_SECOND, "threshold",
                  (json_int_t)optical->threshold, "connect", connect, "schedule",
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
    if (lb_attachment_of(topology)->at_leaves)
        fprintf(out, "    between leaf switches, each with %u optical port%s\n",
                ports_each(topology), ports_each(topology) == 1 ? "" : "s");
    if (optical->blocks)
        fprintf(out, "    HFAST, with %u block%s of %u ports\n", optical->blocks,
                optical->blocks == 1 ? "" : "s", block_ports(topology));
    if (optical->wavelengths)
        fprintf(out, "    %u wavelength%s between two leaves\n", optical->wavelengths,
                optical->wavelengths == 1 ? "" : "s");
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
