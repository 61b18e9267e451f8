/* The packet network as a tree of switches, from the key `tree`.
 *
 * Nodes are numbered level by level from the hosts up, and link n joins node n to its parent.
 * Routing and the planners rely on both. */
#include "common/memory.h"
#include "topologies/model/networks/build.h"
#include "topologies/model/networks/network.h"

#define EXAMPLE "{fanout: 4, rate: 100Mbit}"

typedef struct {
    uint32_t fanout;
    lb_link_parameters parameters;
} tree_level;

typedef struct {
    tree_level levels[LB_MAX_TREE_LEVELS]; /* from the hosts up */
    size_t level_count;
    uint32_t host_count, switch_count;
} tree_shape;

static const lb_key file_key = {"tree", lb_key_skip, .example = "[" EXAMPLE "]",
                                .synonyms = "levels topology"};
static const lb_key keys[] = {
    {"fanout", lb_key_count, offsetof(tree_level, fanout), "4", .required = true, .min = 1,
     .max = LB_MAX_PLANNED_HOSTS, .synonyms = "children degree radix"},
    LB_LINK_PARAMETERS_KEYS(offsetof(tree_level, parameters), "100Mbit", true),
};
static const lb_section section = {"in a level of 'tree'", EXAMPLE, keys, LB_COUNT(keys)};

static const lb_link_properties link_kinds[] = {
    {LB_LINK_HOST, "host", .is_packet = true, .timed = LB_ALL_LINK_PARAMETERS},
    {LB_LINK_UPLINK, "uplink", .is_packet = true, .timed = LB_ALL_LINK_PARAMETERS},
};

/* Puts a level on top of the tree. The limits hold after each one, so nothing can overflow. */
static bool read_level(const lb_topology *topology, const lb_topology_file *file,
                       const lb_value *value, tree_shape *tree, lb_error *error)
{
    if (tree->level_count == LB_MAX_TREE_LEVELS)
        return lb_bad_input_at(error, value,
                               "the tree has more than the limit of %d levels; use fewer",
                               LB_MAX_TREE_LEVELS);
    tree_level *level = &tree->levels[tree->level_count++];
    if (!lb_section_read_among(&section, file->sections, value, level, error))
        return false;
    tree->host_count *= level->fanout;
    tree->switch_count = tree->switch_count * level->fanout + 1;
    if (tree->host_count > file->max_hosts)
        return lb_bad_input_at(
            error, value,
            "the fanouts up to here make %u hosts, and the limit is %u; use smaller ones",
            tree->host_count, file->max_hosts);
    if (tree->switch_count > LB_SWITCHES_PER_HOST * file->max_hosts)
        return lb_bad_input_at(
            error, value,
            "the levels up to here make %u switches, and the limit is %u; use fewer levels",
            tree->switch_count, LB_SWITCHES_PER_HOST * file->max_hosts);
    return lb_check_link_at(topology, &level->parameters, value, error);
}

/* A switch's children are on the ports 1 to fanout, and its uplink is on the next. */
static void add_switch(lb_topology *topology, const tree_shape *tree, size_t level,
                       uint32_t first_child)
{
    const tree_level *own = &tree->levels[level];
    lb_node first = topology->nodes[first_child];
    char name[sizeof first.name];
    snprintf(name, sizeof name, "s%u", (uint32_t)topology->node_count - topology->host_count);
    uint32_t parent = lb_topology_add_switch(topology, LB_NODE_TREE_SWITCH, name, first.first_host,
                                             first.host_count * own->fanout);
    for (uint32_t i = 0; i < own->fanout; i++) {
        uint32_t child = first_child + i;
        topology->nodes[child].parent = parent;
        lb_link_end lower = level == 0 ? lb_host_end(child, "eth", 0, LB_TREE_NETWORK)
                                       : lb_switch_end(child, tree->levels[level - 1].fanout + 1);
        lb_topology_add_link(topology, level == 0 ? LB_LINK_HOST : LB_LINK_UPLINK, own->parameters,
                             lower, lb_switch_end(parent, i + 1));
    }
}

static bool expand(lb_topology *topology, const lb_topology_file *file, lb_error *error)
{
    const lb_value *levels = lb_map_value(file->root, file_key.name);
    if (!levels)
        return lb_map_value(file->root, "hosts") || lb_map_value(file->root, "shape") ||
               lb_bad_input_at(error, file->root,
                               "'tree' is missing at the top level; add for example "
                               "tree: %s, or 'shape', or 'hosts' and 'links'",
                               file_key.example);
    if (!lb_key_expect(&file_key, levels, LB_VALUE_LIST, error))
        return false;
    if (levels->count == 0)
        return lb_bad_input_at(error, levels, "'tree' has no levels; add one such as " EXAMPLE);
    tree_shape tree = {.host_count = 1};
    for (size_t i = 0; i < levels->count; i++)
        if (!read_level(topology, file, levels->items[i], &tree, error))
            return false;

    topology->is_tree = true;
    lb_topology_add_hosts(topology, tree.host_count);
    uint32_t child = 0;
    for (size_t level = 0; level < tree.level_count; level++)
        for (size_t end = topology->node_count; child < end; child += tree.levels[level].fanout)
            add_switch(topology, &tree, level, child);
    lb_topology_end_packet_network(topology);
    return true;
}

static void print(const lb_topology *topology, FILE *out)
{
    const lb_node *nodes = topology->nodes;
    for (uint32_t node = 0, level = 1; nodes[node].parent != LB_NO_NODE; node = nodes[node].parent)
        fprintf(out, "  tree level %u: fanout %u, %s\n", level++,
                nodes[nodes[node].parent].host_count / nodes[node].host_count,
                lb_link_parameters_describe(&topology->links[node].parameters).text);
}

const lb_network_kind lb_network_tree = {
    .name = "tree",
    .switch_kind = LB_NODE_TREE_SWITCH,
    .keys = &file_key,
    .key_count = 1,
    .section = &section,
    .link_kinds = link_kinds,
    .link_kind_count = LB_COUNT(link_kinds),
    .expand = expand,
    .print = print,
};
