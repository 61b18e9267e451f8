#include "topologies/model/networks/build.h"

#include <stdio.h>

#include "common/memory.h"

uint32_t lb_topology_add_node(lb_topology *topology, lb_node_kind kind, uint32_t number,
                              uint32_t first_host, uint32_t host_count)
{
    static const char letters[] = {[LB_NODE_HOST] = 'h',
                                   [LB_NODE_TREE_SWITCH] = 's',
                                   [LB_NODE_OPTICAL_SWITCH] = 'o',
                                   [LB_NODE_AWG_ROUTER] = 'a'};
    uint32_t index = (uint32_t)topology->node_count++;
    lb_node *node = &topology->nodes[index];
    *node = (lb_node){
        .kind = kind,
        .parent = LB_NO_NODE,
        .first_host = first_host,
        .host_count = host_count,
        .datapath_id = kind == LB_NODE_HOST ? 0 : index - topology->host_count + 1,
    };
    snprintf(node->name, sizeof node->name, "%c%u", letters[kind], number);
    return index;
}

static lb_link_end switch_end(uint32_t node, uint32_t port)
{
    lb_link_end end = {.node = node, .port = port};
    snprintf(end.interface, sizeof end.interface, "p%u", port);
    return end;
}

static lb_link_end host_end(uint32_t host, const char *family, uint32_t nic, uint32_t network)
{
    lb_link_end end = {.node = host, .port = nic, .address = network + host + 1};
    snprintf(end.interface, sizeof end.interface, "%s%u", family, nic);
    return end;
}

void lb_topology_add_link(lb_topology *topology, lb_link_kind kind, lb_link_parameters wire,
                          lb_link_end lower, lb_link_end upper)
{
    lb_link link = {.kind = kind, .wire = wire, .lower = lower, .upper = upper};
    int length = snprintf(link.name, sizeof link.name, "%s-%s", topology->nodes[lower.node].name,
                          topology->nodes[upper.node].name);
    if (kind == LB_LINK_OPTICAL && lower.port > 0)
        snprintf(link.name + length, sizeof link.name - (size_t)length, ".%u", lower.port);
    topology->links[topology->link_count++] = link;
}

/* A switch's children are on the ports 1 to fanout, and its uplink is on the next. */
static void add_tree_switch(lb_topology *topology, const lb_tree *tree, size_t level,
                            uint32_t first_child)
{
    const lb_tree_level *own = &tree->levels[level];
    const lb_node *first = &topology->nodes[first_child];
    uint32_t number = (uint32_t)topology->node_count - topology->host_count;
    uint32_t parent = lb_topology_add_node(topology, LB_NODE_TREE_SWITCH, number, first->first_host,
                                           first->host_count * own->fanout);
    for (uint32_t i = 0; i < own->fanout; i++) {
        uint32_t child = first_child + i;
        topology->nodes[child].parent = parent;
        lb_link_end lower = level == 0 ? host_end(child, "eth", 0, LB_TREE_NETWORK)
                                       : switch_end(child, tree->levels[level - 1].fanout + 1);
        lb_topology_add_link(topology, level == 0 ? LB_LINK_HOST : LB_LINK_UPLINK, own->wire, lower,
                             switch_end(parent, i + 1));
    }
}

static void add_optical_switch(lb_topology *topology)
{
    lb_optical *optical = &topology->optical;
    optical->node =
        lb_topology_add_node(topology, LB_NODE_OPTICAL_SWITCH, 0, 0, topology->host_count);
    for (uint32_t host = 0; host < topology->host_count; host++) {
        for (uint32_t port = 0; port < optical->ports; port++) {
            uint32_t network = LB_OPTICAL_NETWORK + (port << (32 - LB_NETWORK_PREFIX));
            lb_topology_add_link(topology, LB_LINK_OPTICAL, optical->wire,
                                 host_end(host, "opt", port, network),
                                 switch_end(optical->node, host * optical->ports + port + 1));
        }
    }
}

void lb_topology_add_awg(lb_topology *topology)
{
    lb_awg_network *awg = &topology->awg;
    awg->node = lb_topology_add_node(topology, LB_NODE_AWG_ROUTER, 0, 0, topology->host_count);
    for (uint32_t host = 0; host < topology->host_count; host++)
        lb_topology_add_link(topology, LB_LINK_AWG, awg->wire,
                             (lb_link_end){.node = host, .interface = "awg0"},
                             switch_end(awg->node, host + 1));
}

void lb_topology_expand(lb_topology *topology, const lb_tree *tree, size_t switches, size_t links)
{
    size_t tree_nodes = tree->host_count + tree->switch_count;
    size_t other_links = (size_t)tree->host_count * (topology->optical.ports + 1);
    topology->host_count = tree->host_count;
    topology->is_tree = tree->level_count > 0;
    topology->nodes = lb_calloc(tree_nodes + switches + 2, sizeof *topology->nodes);
    topology->links = lb_calloc(tree_nodes + other_links + links, sizeof *topology->links);
    for (uint32_t host = 0; host < tree->host_count; host++)
        lb_topology_add_node(topology, LB_NODE_HOST, host, host, 1);
    uint32_t child = 0;
    for (size_t level = 0; level < tree->level_count; level++)
        for (size_t end = topology->node_count; child < end; child += tree->levels[level].fanout)
            add_tree_switch(topology, tree, level, child);
    topology->tree_link_count = topology->link_count;
    topology->optical.node = topology->awg.node = LB_NO_NODE;
    if (topology->optical.ports)
        add_optical_switch(topology);
}
