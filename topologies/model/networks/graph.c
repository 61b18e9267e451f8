#include "topologies/model/networks/graph.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "common/memory.h"
#include "common/suggest.h"
#include "topologies/model/networks/build.h"
#include "topologies/model/yaml/keys.h"

#define EXAMPLE "{between: [h0, h1], rate: 100Mbit}"
#define MAX_NAME 12
/* Hosts, the other networks' switches, interfaces, and words that stand where a link's name can. */
#define TAKEN "@(h+([0-9])|p+([0-9])|o0|a0|head|lo|controller|up|down|set|list|all|default)"

typedef struct {
    const lb_value *between;
    lb_link_parameters wire;
} link_draft;

static const lb_key link_keys[] = {
    {"between", lb_key_keep, offsetof(link_draft, between), "[h0, h1]", .required = true,
     .synonyms = "endpoints nodes ends hosts"},
    LB_LINK_PARAMETERS_KEYS(offsetof(link_draft, wire), "100Mbit", true),
};
static const lb_section *const no_others[] = {NULL};
static const lb_section link_section = {"in a link", EXAMPLE, link_keys, LB_COUNT(link_keys),
                                        no_others};

static uint32_t find_node(const lb_topology *topology, const char *name)
{
    for (uint32_t node = 0; node < topology->node_count; node++)
        if (strcasecmp(topology->nodes[node].name, name) == 0)
            return node;
    return LB_NO_NODE;
}

static bool add_switch(lb_topology *topology, const lb_value *value, lb_error *error)
{
    const char *name = value->text;
    size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
    if (name[length] || length > MAX_NAME || !isalpha((unsigned char)*name))
        return lb_bad_input_at(error, value,
                            "'%s' cannot name a switch; write a letter, and up to %d more letters, "
                            "digits or underscores",
                            LB_SHOWN(name), MAX_NAME - 1);
    if (fnmatch(TAKEN, name, FNM_EXTMATCH | FNM_CASEFOLD) == 0 ||
        find_node(topology, name) != LB_NO_NODE)
        return lb_bad_input_at(error, value, "the name '%s' is taken; choose another, such as s%zu",
                            name, topology->node_count - topology->host_count);
    lb_node *node = &topology->nodes[lb_topology_add_node(topology, LB_NODE_TREE_SWITCH, 0, 0, 0)];
    for (size_t i = 0; i <= length; i++)
        node->name[i] = (char)tolower((unsigned char)name[i]);
    return true;
}

bool lb_graph_add_switches(lb_topology *topology, const lb_value *list, lb_error *error)
{
    if (list && list->count > LB_MAX_SWITCHES)
        return lb_bad_input_at(error, list, "there are %zu switches, and the limit is %d; use fewer",
                            list->count, LB_MAX_SWITCHES);
    for (size_t i = 0; list && i < list->count; i++)
        if (!add_switch(topology, list->items[i], error))
            return false;
    return true;
}

static bool read_end(const lb_topology *topology, const lb_value *value, uint32_t *node,
                     lb_error *error)
{
    *node = find_node(topology, value->text);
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
        return lb_bad_input_at(error, value, "this link joins %s to itself; name two different ends",
                            topology->nodes[nodes[0]].name);
    for (const lb_link *link = topology->links; link < topology->links + topology->link_count;
         link++)
        for (size_t i = 0; i < 2; i++)
            if (link->lower.node == nodes[i] && link->upper.node == nodes[!i])
                return lb_bad_input_at(error, value,
                                    "%s is there already, and routes would use only one of the "
                                    "two; keep one, with both rates added",
                                    link->name);
    return true;
}

/* A host has its address on its first NIC of the network. */
static lb_link_end next_end(const lb_topology *topology, uint32_t node)
{
    lb_link_end end = {.node = node};
    for (size_t i = topology->routing.first_link; i < topology->link_count; i++)
        end.port += topology->links[i].lower.node == node || topology->links[i].upper.node == node;
    bool is_host = node < topology->host_count;
    end.port += !is_host;
    end.address = is_host && end.port == 0 ? topology->routing.network + node + 1 : 0;
    snprintf(end.interface, sizeof end.interface, "%s%u",
             !is_host            ? "p"
             : topology->is_tree ? "dir"
                                 : "eth",
             end.port);
    return end;
}

static bool add_link(lb_topology *topology, const lb_value *value, lb_error *error)
{
    link_draft draft = {0};
    uint32_t nodes[2] = {0, 0};
    if (!lb_section_read(&link_section, value, &draft, error) ||
        !read_ends(topology, draft.between, nodes, error))
        return false;
    if (!lb_link_parameters_check(&draft.wire, topology->mtu, error))
        return lb_bad_input_at(error, value, "%s", error->text);
    bool on_host[] = {nodes[0] < topology->host_count, nodes[1] < topology->host_count};
    bool swapped = on_host[1] && !on_host[0];
    lb_link_kind kind = on_host[0] && on_host[1]   ? LB_LINK_DIRECT
                        : on_host[0] || on_host[1] ? LB_LINK_HOST
                                                   : LB_LINK_UPLINK;
    lb_topology_add_link(topology, kind, draft.wire, next_end(topology, nodes[swapped]),
                         next_end(topology, nodes[!swapped]));
    return true;
}

static bool check_joined(const lb_topology *topology, const lb_value *place, lb_error *error)
{
    if (topology->link_count == 0)
        return lb_bad_input_at(error, place,
                            "without a tree there must be 'links'; add for example links: [" EXAMPLE
                            "]");
    for (uint32_t node = 1; node < topology->node_count; node++)
        if (lb_topology_next_hop(topology, node, 0) == LB_NO_DIRECTED_LINK)
            return lb_bad_input_at(error, place, "no links lead from %s to h0; add one",
                                topology->nodes[node].name);
    return true;
}

bool lb_graph_add_links(lb_topology *topology, const lb_value *list, const lb_value *place,
                        lb_error *error)
{
    lb_routing *routing = &topology->routing;
    *routing = (lb_routing){.first_link = topology->link_count,
                            .network = topology->is_tree ? LB_DIRECT_NETWORK : LB_TREE_NETWORK};
    if (list && list->count > 0 && topology->host_count > LB_MAX_HOSTS)
        return lb_bad_input_at(error, list, "with links, the limit is %d hosts; use fewer",
                            LB_MAX_HOSTS);
    for (; list && routing->link_count < list->count; routing->link_count++)
        if (!add_link(topology, list->items[routing->link_count], error))
            return false;
    if (routing->link_count > 0 && !lb_routing_make(topology, error))
        return lb_bad_input_at(error, list, "%s", error->text);
    return topology->is_tree || check_joined(topology, list && list->count ? list : place, error);
}
