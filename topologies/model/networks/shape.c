/* A packet network of a well-known shape, from the key `shape`. This file reads and checks the
 * sizes; shape_wiring.c makes the switches and links. Routes are those of any other shape. */
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "common/memory.h"
#include "common/printable.h"
#include "common/text.h"
#include "topologies/model/networks/build.h"
#include "topologies/model/networks/network.h"
#include "topologies/model/networks/shape_wiring.h"
#include "topologies/model/routing.h"

#define EXAMPLE "{kind: fat-tree, ports: 4, rate: 1Gbit}"

typedef struct {
    lb_shape shape;
    lb_link_parameters host_link;
    uint64_t uplink_rate;
} shape_section;

static bool read_kind(const lb_key *key, const lb_value *value, void *field, lb_error *error)
{
    if (!lb_key_expect(key, value, LB_VALUE_TEXT, error))
        return false;
    for (lb_shape_kind kind = LB_SHAPE_NONE + 1; kind < LB_SHAPE_KINDS; kind++) {
        *(lb_shape_kind *)field = kind;
        if (strcasecmp(value->text, lb_shape_wirings[kind].name) == 0)
            return true;
    }
    return lb_bad_input_at(error, value,
                           "kind: there is no shape '%s'; write leaf-spine, fat-tree, torus or "
                           "dragonfly, or list any other under 'links'",
                           LB_SHOWN(value->text));
}

static bool read_ports(const lb_key *key, const lb_value *value, void *field, lb_error *error)
{
    return lb_key_count(key, value, field, error) &&
           (*(uint32_t *)field % 2 == 0 ||
            lb_bad_input_at(error, value,
                            "ports: half of a switch's ports lead up; write an even number"));
}

static bool read_sides(const lb_key *key, const lb_value *value, void *field, lb_error *error)
{
    lb_shape *shape = field;
    if (!lb_key_expect(key, value, LB_VALUE_LIST, error))
        return false;
    if (value->count == 0 || value->count > LB_MAX_TORUS_SIDES)
        return lb_bad_input_at(error, value, "sides: there are %zu; list from 1 to %d, such as %s",
                               value->count, LB_MAX_TORUS_SIDES, key->example);
    for (; shape->side_count < value->count; shape->side_count++)
        if (!lb_key_count(key, value->items[shape->side_count], &shape->sides[shape->side_count],
                          error))
            return false;
    return true;
}

#define SIZE_KEY(key, sample, least, ...)                                                          \
    {                                                                                              \
#key, lb_key_count, offsetof(shape_section, shape.key), sample,                            \
            .min = (least), .max = LB_MAX_HOSTS, __VA_ARGS__                                       \
    }
#define SIZE_KEY_COUNT 7 /* They come first. */

static const lb_key file_key = {"shape", lb_key_skip, .example = EXAMPLE};
static const lb_key keys[] = {
    SIZE_KEY(leaves, "4", 1, .synonyms = "leafs"),
    SIZE_KEY(spines, "2", 1),
    {"ports", read_ports, offsetof(shape_section, shape.ports), "4", .min = 2, .max = LB_MAX_HOSTS,
     .synonyms = "k radix"},
    {"sides", read_sides, offsetof(shape_section, shape), "[4, 4]", .min = 2, .max = LB_MAX_HOSTS,
     .synonyms = "dims dimensions size"},
    SIZE_KEY(groups, "5", 2),
    SIZE_KEY(routers, "4", 1),
    SIZE_KEY(hosts, "2", 1, .synonyms = "nodes"),
    {"kind", read_kind, offsetof(shape_section, shape.kind), "fat-tree", .required = true,
     .synonyms = "type"},
    LB_LINK_PARAMETERS_KEYS(offsetof(shape_section, host_link), "1Gbit", true),
    {"uplink", lb_key_rate, offsetof(shape_section, uplink_rate), .example = "4Gbit"},
};
static const lb_section section = {"under 'shape'", EXAMPLE, keys, LB_COUNT(keys)};

static bool check_alone(const lb_value *root, lb_error *error)
{
    static const char *const rivals[] = {"tree", "hosts", "switches", "links"};
    for (size_t i = 0; i < LB_COUNT(rivals); i++)
        if (lb_map_value(root, rivals[i]))
            return lb_bad_input_at(error, lb_map_value(root, rivals[i]),
                                   "'shape' makes its own hosts, switches and links; keep either "
                                   "that or '%s'",
                                   rivals[i]);
    return true;
}

static bool check_size_keys(const lb_shape_wiring *wiring, const lb_value *map, lb_error *error)
{
    for (const lb_key *key = keys; key < keys + SIZE_KEY_COUNT; key++) {
        const lb_value *value = lb_map_value(map, key->name);
        lb_text word = lb_sprintf(" %s ", key->name);
        bool is_required = strstr(wiring->required, word.text);
        if (value && !is_required && !strstr(wiring->optional, word.text))
            return lb_bad_input_at(error, value, "a %s has no '%s'; write for example %s",
                                   wiring->name, key->name, wiring->example);
        if (!value && is_required)
            return lb_bad_input_at(error, map, "'%s' is missing in this %s; add for example %s: %s",
                                   key->name, wiring->name, key->name, key->example);
    }
    return true;
}

static bool check_limit(uint64_t count, uint64_t limit, const char *things, const lb_value *place,
                        lb_error *error)
{
    lb_text number = count > UINT32_MAX ? lb_sprintf("billions of") : lb_sprintf("%" PRIu64, count);
    return count <= limit ||
           lb_bad_input_at(error, place,
                           "this shape has %s %s, and the limit is %" PRIu64 "; use smaller sizes",
                           number.text, things, limit);
}

static bool expand(lb_topology *topology, const lb_topology_file *file, lb_error *error)
{
    const lb_value *value = lb_map_value(file->root, file_key.name);
    shape_section given = {0};
    if (!value)
        return true;
    if (!check_alone(file->root, error) || !lb_key_expect(&file_key, value, LB_VALUE_MAP, error) ||
        !lb_section_read_among(&section, file->sections, value, &given, error))
        return false;
    const lb_shape_wiring *wiring = &lb_shape_wirings[given.shape.kind];
    if (!check_size_keys(wiring, value, error))
        return false;
    lb_shape_size size = wiring->measure(&given.shape);
    const lb_value *uplink_rate = lb_map_value(value, "uplink");
    lb_link_parameters uplink = given.host_link;
    uplink.rate = uplink_rate ? given.uplink_rate : uplink.rate;
    if (uplink_rate && size.switches == 0)
        return lb_bad_input_at(error, uplink_rate,
                               "'uplink' is the rate between switches, and this %s joins its hosts "
                               "directly; remove it, or add hosts: 1 for a switch at each point",
                               wiring->name);
    if (!check_limit(size.hosts, LB_MAX_HOSTS, "hosts", value, error) ||
        !check_limit(size.switches, LB_MAX_SWITCHES, "switches", value, error) ||
        !check_limit(size.links, LB_MAX_ROUTED_LINKS, "links", value, error) ||
        !lb_check_link_at(topology, &given.host_link, value, error) ||
        !lb_check_link_at(topology, &uplink, value, error))
        return false;

    topology->shape = given.shape;
    topology->routing.network = LB_TREE_NETWORK;
    lb_topology_add_hosts(topology, (uint32_t)size.hosts);
    wiring->wire(topology, given.host_link, uplink);
    lb_topology_end_packet_network(topology);
    return lb_routing_make(topology, error) || lb_bad_input_at(error, value, "%s", error->text);
}

static void print(const lb_topology *topology, FILE *out)
{
    const lb_shape *shape = &topology->shape;
    if (shape->kind == LB_SHAPE_NONE)
        return;
    fprintf(out, "  shape: %s", lb_shape_wirings[shape->kind].name);
    for (uint32_t i = 0; i < shape->side_count; i++)
        fprintf(out, "%s%u", i ? " x " : " of ", shape->sides[i]);
    const shape_section given = {.shape = *shape};
    for (const lb_key *key = keys; key < keys + SIZE_KEY_COUNT; key++) {
        const uint32_t *size = (const void *)((const char *)&given + key->offset);
        if (key->read != read_sides && *size > 0)
            fprintf(out, ", %s %u%s", key->name, *size,
                    size == &given.shape.hosts ? " on each leaf" : "");
    }
    fprintf(out, "\n  hosts' links: %s\n",
            lb_link_parameters_describe(&topology->links[0].parameters).text);
    const lb_link *last = &topology->links[topology->routing.link_count - 1];
    if (last->kind == LB_LINK_UPLINK)
        fprintf(out, "  links between switches: %s\n",
                lb_link_parameters_describe(&last->parameters).text);
}

const lb_network_kind lb_network_shape = {
    .name = "shape",
    .keys = &file_key,
    .key_count = 1,
    .section = &section,
    .expand = expand,
    .print = print,
};
