/* A packet network of any shape, from the keys `hosts`, `switches` and `links`. Its routes are
 * shortest paths. Beside a tree, `links` may only join hosts, and they form a second IP network. */
#include <assert.h>
#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

#include "common/memory.h"
#include "common/printable.h"
#include "topologies/model/networks/build.h"
#include "topologies/model/networks/network.h"
#include "topologies/model/routing.h"

#define EXAMPLE "{between: [h0, h1], rate: 100Mbit}"
#define MAX_NAME 12
#define MAX_COUNT 64
/* Names that a switch cannot have: those of hosts, of the other networks' switches and of
 * interfaces, and the words that a command takes where a link's name can stand. */
#define TAKEN "@(h+([0-9])|p+([0-9])|o0|a0|head|lo|controller|up|down|set|list|all|default)"

typedef struct {
    const lb_value *between, *back;
    uint32_t count;
    lb_link_parameters parameters;
} link_entry;

enum {
    HOSTS,
    SWITCHES,
    LINKS
};

static const lb_key file_keys[] = {
    [HOSTS] = {"hosts", lb_key_skip, .example = "4", .min = 1, .max = LB_MAX_HOSTS,
               .synonyms = "nodes"},
    [SWITCHES] = {"switches", lb_key_skip, .example = "[s0, s1]"},
    [LINKS] = {"links", lb_key_skip, .example = "[" EXAMPLE "]", .synonyms = "edges cables"},
};
static const lb_key link_keys[] = {
    {"between", lb_key_keep, offsetof(link_entry, between), "[h0, h1]", .required = true,
     .synonyms = "endpoints nodes ends hosts"},
    LB_LINK_PARAMETERS_KEYS(offsetof(link_entry, parameters), "100Mbit", true),
    {"count", lb_key_count, offsetof(link_entry, count), "2", .min = 1, .max = MAX_COUNT,
     .synonyms = "parallel lanes"},
    {"back", lb_key_keep_map, offsetof(link_entry, back), "{rate: 10Mbit}",
     .synonyms = "reverse return"},
};
static const lb_key back_keys[] = {LB_LINK_PARAMETERS_KEYS(0, "10Mbit", false)};
static const lb_section back_section = {"under 'back'", "{rate: 10Mbit}", back_keys,
                                        LB_COUNT(back_keys)};
static const lb_section link_section = {"in a link", EXAMPLE, link_keys, LB_COUNT(link_keys)};

/* Its other links are of the tree's kinds. */
static const lb_link_properties link_kinds[] = {
    {LB_LINK_DIRECT, "direct", .is_packet = true, .timed = LB_ALL_LINK_PARAMETERS},
};

static bool add_switch(lb_topology *topology, const lb_value *value, lb_error *error)
{
    const char *name = value->text;
    size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
    if (name[length] || length > MAX_NAME || !isalpha((unsigned char)*name))
        return lb_bad_input_at(
            error, value,
            "'%s' cannot name a switch; write a letter, and up to %d more letters, "
            "digits or underscores",
            LB_SHOWN(name), MAX_NAME - 1);
    if (fnmatch(TAKEN, name, FNM_EXTMATCH | FNM_CASEFOLD) == 0 ||
        lb_topology_node_named(topology, name) != LB_NO_NODE)
        return lb_bad_input_at(error, value, "the name '%s' is taken; choose another, such as s%zu",
                               name, topology->node_count - topology->host_count);
    char lower_case[MAX_NAME + 1];
    for (size_t i = 0; i <= length; i++)
        lower_case[i] = (char)tolower((unsigned char)name[i]);
    lb_topology_add_switch(topology, LB_NODE_TREE_SWITCH, lower_case, 0, 0);
    return true;
}

static bool add_switches(lb_topology *topology, const lb_value *list, lb_error *error)
{
    if (list && list->count > LB_MAX_SWITCHES)
        return lb_bad_input_at(error, list,
                               "there are %zu switches, and the limit is %d; use fewer",
                               list->count, LB_MAX_SWITCHES);
    for (size_t i = 0; list && i < list->count; i++)
        if (!add_switch(topology, list->items[i], error))
            return false;
    return true;
}

static bool read_end(const lb_topology *topology, const lb_value *value, uint32_t *node,
                     lb_error *error)
{
    *node = lb_topology_node_named(topology, value->text);
    if (*node < (topology->is_tree ? topology->host_count : topology->node_count))
        return true;
    if (topology->is_tree)
        return lb_bad_input_at(error, value,
                               "'%s' is none of the hosts h0 to h%u, and beside a tree links join "
                               "only those; for any shape, write 'hosts' in place of 'tree'",
                               LB_SHOWN(value->text), topology->host_count - 1);
    return lb_bad_input_at(
        error, value,
        "there is no '%s'; the hosts are h0 to h%u, and a switch is listed under 'switches'",
        LB_SHOWN(value->text), topology->host_count - 1);
}

static bool read_ends(const lb_topology *topology, const lb_value *value, uint32_t nodes[2],
                      lb_error *error)
{
    if (value->kind != LB_VALUE_LIST || value->count != 2)
        return lb_bad_input_at(error, value, "a link has two ends; write for example " EXAMPLE);
    if (!read_end(topology, value->items[0], &nodes[0], error) ||
        !read_end(topology, value->items[1], &nodes[1], error))
        return false;
    if (nodes[0] == nodes[1])
        return lb_bad_input_at(error, value,
                               "this link joins %s to itself; name two different ends",
                               topology->nodes[nodes[0]].name);
    return true;
}

/* What `back` leaves out is as in the other direction. */
static bool read_back(const lb_topology *topology, const link_entry *entry,
                      lb_link_parameters *back, lb_error *error)
{
    *back = entry->parameters;
    if (!entry->back)
        return true;
    if (!lb_section_read(&back_section, entry->back, back, error))
        return false;
    if (back->rate == LB_RATE_UNLIMITED && !lb_map_value(entry->back, "queue"))
        back->queue = 0;
    return lb_check_link_at(topology, back, entry->back, error);
}

static bool add_entry(lb_topology *topology, const lb_value *value, lb_error *error)
{
    link_entry entry = {.count = 1};
    lb_link_parameters back;
    uint32_t nodes[2] = {0, 0};
    if (!lb_section_read(&link_section, value, &entry, error) ||
        !read_ends(topology, entry.between, nodes, error) ||
        !lb_check_link_at(topology, &entry.parameters, value, error) ||
        !read_back(topology, &entry, &back, error))
        return false;
    if (topology->routing.link_count + entry.count > LB_MAX_ROUTED_LINKS)
        return lb_bad_input_at(error, value,
                               "up to here there are %zu links, and the limit is %d; use fewer",
                               topology->routing.link_count + entry.count, LB_MAX_ROUTED_LINKS);
    for (uint32_t i = 0; i < entry.count; i++)
        lb_topology_join(topology, nodes[0], nodes[1], entry.parameters, back);
    return true;
}

static bool check_connected(const lb_topology *topology, const lb_value *place, lb_error *error)
{
    if (topology->link_count == 0)
        return lb_bad_input_at(
            error, place,
            "without a tree there must be 'links'; add for example links: [" EXAMPLE "]");
    for (uint32_t node = 1; node < topology->node_count; node++)
        if (lb_topology_next_hop(topology, node, 0) == LB_NO_DIRECTED_LINK)
            return lb_bad_input_at(error, place, "no links lead from %s to h0; add one",
                                   topology->nodes[node].name);
    return true;
}

static bool add_links(lb_topology *topology, const lb_value *list, lb_error *error)
{
    lb_routing *routing = &topology->routing;
    *routing = (lb_routing){.first_link = topology->link_count,
                            .network = topology->is_tree ? LB_DIRECT_NETWORK : LB_TREE_NETWORK};
    if (list && list->count > 0 && topology->host_count > LB_MAX_HOSTS)
        return lb_bad_input_at(error, list, "with links, the limit is %d hosts; use fewer",
                               LB_MAX_HOSTS);
    for (size_t i = 0; list && i < list->count; i++)
        if (!add_entry(topology, list->items[i], error))
            return false;
    if (routing->link_count > 0 && !lb_routing_make(topology, error))
        return lb_bad_input_at(error, list, "%s", error->text);
    return true;
}

static bool expand(lb_topology *topology, const lb_topology_file *file, lb_error *error)
{
    const lb_value *hosts = lb_map_value(file->root, file_keys[HOSTS].name);
    const lb_value *switches = lb_map_value(file->root, file_keys[SWITCHES].name);
    const lb_value *links = lb_map_value(file->root, file_keys[LINKS].name);
    if ((switches && !lb_key_keep_list(&file_keys[SWITCHES], switches, &switches, error)) ||
        (links && !lb_key_keep_list(&file_keys[LINKS], links, &links, error)))
        return false;
    if (topology->is_tree && (hosts || switches))
        return lb_bad_input_at(error, hosts ? hosts : switches,
                               "'tree' makes its own hosts and switches; keep either that, or "
                               "'hosts' and 'switches'");
    if (topology->is_tree || topology->shape.kind != LB_SHAPE_NONE)
        return true;

    assert(hosts); /* or the tree would have refused the file */
    uint32_t host_count = 0;
    if (!lb_key_count(&file_keys[HOSTS], hosts, &host_count, error))
        return false;
    lb_topology_add_hosts(topology, host_count);
    if (!add_switches(topology, switches, error) || !add_links(topology, links, error) ||
        !check_connected(topology, links && links->count ? links : hosts, error))
        return false;
    lb_topology_end_packet_network(topology);
    return true;
}

static bool expand_beside_tree(lb_topology *topology, const lb_topology_file *file, lb_error *error)
{
    const lb_value *links = lb_map_value(file->root, file_keys[LINKS].name);
    return !topology->is_tree ||
           ((!links || lb_key_keep_list(&file_keys[LINKS], links, &links, error)) &&
            add_links(topology, links, error));
}

const lb_network_kind lb_network_direct = {.name = "direct", .expand = expand_beside_tree};

const lb_network_kind lb_network_graph = {
    .name = "graph",
    .keys = file_keys,
    .key_count = LB_COUNT(file_keys),
    .link_kinds = link_kinds,
    .link_kind_count = LB_COUNT(link_kinds),
    .expand = expand,
};
