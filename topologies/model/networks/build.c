#include "topologies/model/networks/build.h"

#include <assert.h>
#include <string.h>

#include "common/memory.h"

static lb_node *add_node(lb_topology *topology, lb_node node)
{
    topology->nodes = lb_grown(topology->nodes, topology->node_count, sizeof node);
    node.parent = LB_NO_NODE;
    node.leaf = LB_NO_LEAF;
    topology->nodes[topology->node_count] = node;
    return &topology->nodes[topology->node_count++];
}

void lb_topology_add_hosts(lb_topology *topology, uint32_t count)
{
    assert(topology->node_count == 0);
    topology->host_count = count;
    for (uint32_t host = 0; host < count; host++) {
        lb_node *node = add_node(
            topology, (lb_node){.kind = LB_NODE_HOST, .first_host = host, .host_count = 1});
        snprintf(node->name, sizeof node->name, "h%u", host);
    }
}

uint32_t lb_topology_add_switch(lb_topology *topology, lb_node_kind kind, const char *name,
                                uint32_t first_host, uint32_t host_count)
{
    uint32_t index = (uint32_t)topology->node_count;
    lb_node *node = add_node(topology, (lb_node){.kind = kind,
                                                 .first_host = first_host,
                                                 .host_count = host_count,
                                                 .datapath_id = index - topology->host_count + 1});
    snprintf(node->name, sizeof node->name, "%s", name);
    return index;
}

lb_link *lb_topology_add_link(lb_topology *topology, lb_link_kind kind,
                              lb_link_parameters parameters, lb_link_end lower, lb_link_end upper)
{
    lb_link link = {
        .kind = kind, .parameters = parameters, .back = parameters, .lower = lower, .upper = upper};
    snprintf(link.name, sizeof link.name, "%s-%s", topology->nodes[lower.node].name,
             topology->nodes[upper.node].name);
    topology->links = lb_grown(topology->links, topology->link_count, sizeof link);
    topology->links[topology->link_count] = link;
    return &topology->links[topology->link_count++];
}

/* A host has its address on its first NIC of the network. */
static lb_link_end next_end(const lb_topology *topology, uint32_t node)
{
    uint32_t used = topology->nodes[node].routed_ports;
    if (node >= topology->host_count)
        return lb_switch_end(node, used + 1);
    return lb_host_end(node, topology->is_tree ? "dir" : "eth", used,
                       used == 0 ? topology->routing.network : 0);
}

static uint32_t count_links(const lb_topology *topology, uint32_t lower, uint32_t upper)
{
    uint32_t count = 0;
    uint32_t lower_left = topology->nodes[lower].routed_ports;
    uint32_t upper_left = topology->nodes[upper].routed_ports;
    for (size_t i = topology->link_count; lower_left > 0 && upper_left > 0;) {
        const lb_link *link = &topology->links[--i];
        lower_left -= link->lower.node == lower || link->upper.node == lower;
        upper_left -= link->lower.node == upper || link->upper.node == upper;
        count += link->lower.node == lower && link->upper.node == upper;
    }
    return count;
}

/* A host is below a switch, and parallel links all have the ends of the first. */
void lb_topology_join(lb_topology *topology, uint32_t a, uint32_t b, lb_link_parameters there,
                      lb_link_parameters back)
{
    bool on_host[] = {a < topology->host_count, b < topology->host_count};
    bool swapped = (on_host[1] && !on_host[0]) || count_links(topology, b, a) > 0;
    uint32_t lower = swapped ? b : a;
    uint32_t upper = swapped ? a : b;
    uint32_t earlier = count_links(topology, lower, upper);
    lb_link_kind kind = on_host[0] && on_host[1]   ? LB_LINK_DIRECT
                        : on_host[0] || on_host[1] ? LB_LINK_HOST
                                                   : LB_LINK_UPLINK;
    lb_link *link = lb_topology_add_link(topology, kind, swapped ? back : there,
                                         next_end(topology, lower), next_end(topology, upper));
    link->back = swapped ? there : back;
    size_t length = strlen(link->name);
    if (earlier > 0)
        snprintf(link->name + length, sizeof link->name - length, ".%u", earlier);
    topology->routing.link_count++;
    topology->nodes[a].routed_ports++;
    topology->nodes[b].routed_ports++;
}

static void find_host_links(lb_topology *topology)
{
    topology->host_links = lb_calloc(topology->host_count, sizeof *topology->host_links);
    for (int to_switch = 0; to_switch < 2; to_switch++)
        for (uint32_t directed_link = 2 * (uint32_t)topology->link_count; directed_link-- > 0;) {
            uint32_t from = lb_directed_link_source(topology, directed_link)->node;
            uint32_t to = lb_directed_link_source(topology, directed_link ^ 1)->node;
            if (from < topology->host_count && (to >= topology->host_count) == to_switch)
                topology->host_links[from] = directed_link;
        }
}

void lb_topology_end_packet_network(lb_topology *topology)
{
    topology->packet_link_count = topology->link_count;
    find_host_links(topology);
    topology->leaves = lb_calloc(topology->host_count, sizeof *topology->leaves);
    for (uint32_t host = 0; host < topology->host_count; host++) {
        uint32_t above = lb_directed_link_source(topology, topology->host_links[host] ^ 1)->node;
        uint32_t node = above < topology->host_count ? host : above;
        if (topology->nodes[node].leaf == LB_NO_LEAF) {
            topology->nodes[node].leaf = topology->leaf_count;
            topology->leaves[topology->leaf_count++].node = node;
        }
        topology->nodes[host].leaf = topology->nodes[node].leaf;
        lb_leaf *leaf = &topology->leaves[topology->nodes[host].leaf];
        leaf->hosts = lb_grown(leaf->hosts, leaf->host_count, sizeof *leaf->hosts);
        leaf->hosts[leaf->host_count++] = host;
    }
}

lb_link_end lb_switch_end(uint32_t node, uint32_t port)
{
    lb_link_end end = {.node = node, .port = port};
    snprintf(end.interface, sizeof end.interface, "p%u", port);
    return end;
}

lb_link_end lb_host_end(uint32_t host, const char *prefix, uint32_t nic, uint32_t network)
{
    lb_link_end end = {.node = host, .port = nic, .address = network ? network + host + 1 : 0};
    snprintf(end.interface, sizeof end.interface, "%s%u", prefix, nic);
    return end;
}

bool lb_check_link_at(const lb_topology *topology, const lb_link_parameters *parameters,
                      const lb_value *place, lb_error *error)
{
    return lb_link_parameters_check(parameters, topology->mtu, error) ||
           lb_bad_input_at(error, place, "%s", error->text);
}
