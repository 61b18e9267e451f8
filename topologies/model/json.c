/* The expanded topology as JSON, for output only. topology.h describes the format. */
#include "topologies/model/networks/network.h"
#include "topologies/model/ports.h"

static json_t *address_json(uint32_t address)
{
    return json_sprintf("%u.%u.%u.%u", address >> 24, (address >> 16) & 255, (address >> 8) & 255,
                        address & 255);
}

static json_t *speed_json(double speed)
{
    return speed == LB_SPEED_UNLIMITED ? json_null() : json_real(speed);
}

static json_t *host_json(const lb_topology *topology, uint32_t host)
{
    const lb_node *node = &topology->nodes[host];
    uint32_t leaf = lb_topology_leaf_node(topology, node->leaf);
    return json_pack("{s:s, s:s?, s:o, s:o, s:o}", "name", node->name, "leaf",
                     leaf != host ? topology->nodes[leaf].name : NULL, "address",
                     address_json(LB_TREE_NETWORK + host + 1), "management_address",
                     address_json(LB_MANAGEMENT_NETWORK + host + 1), "speed",
                     speed_json(node->speed));
}

static const char *kind_of_switch(const lb_node *node)
{
    if (node->kind == LB_NODE_BLOCK)
        return "block";
    const lb_network_kind *const *network = lb_network_kinds;
    while ((*network)->switch_kind != node->kind)
        network++;
    return (*network)->name;
}

static json_t *switch_json(const lb_node *node)
{
    return json_pack("{s:s, s:s, s:I}", "name", node->name, "kind", kind_of_switch(node),
                     "datapath_id", (json_int_t)node->datapath_id);
}

static json_t *end_json(const lb_topology *topology, const lb_link_end *end)
{
    return json_pack("{s:s, s:i, s:s, s:o*}", "node", topology->nodes[end->node].name, "port",
                     (int)end->port, "interface", end->interface, "address",
                     end->address ? address_json(end->address) : NULL);
}

static json_t *link_json(const lb_topology *topology, const lb_link *link)
{
    return lb_link_directions_add_json(
        &link->parameters, &link->back,
        json_pack("{s:s, s:s, s:[o, o]}", "name", link->name, "kind", lb_link_kind_name(link->kind),
                  "ends", end_json(topology, &link->lower), end_json(topology, &link->upper)));
}

static json_t *ports_json(const lb_topology *topology)
{
    lb_port_counts ports = lb_topology_count_ports(topology);
    return json_pack("{si si si si si si}", "electrical", (int)ports.electrical, "optical",
                     (int)ports.optical, "to_hosts", (int)ports.to_hosts, "between_switches",
                     (int)ports.between_switches, "to_optical", (int)ports.to_optical,
                     "between_hosts", (int)ports.between_hosts);
}

json_t *lb_topology_json(const lb_topology *topology)
{
    json_t *hosts = json_array();
    json_t *switches = json_array();
    json_t *links = json_array();
    for (uint32_t host = 0; host < topology->host_count; host++)
        json_array_append_new(hosts, host_json(topology, host));
    for (size_t node = topology->host_count; node < topology->node_count; node++)
        json_array_append_new(switches, switch_json(&topology->nodes[node]));
    for (size_t link = 0; link < topology->link_count; link++)
        json_array_append_new(links, link_json(topology, &topology->links[link]));
    json_t *model =
        json_pack("{s:s, s:i, s:i, s:I, s:{s:o, s:f}, s:o, s:o, s:o}", "name", topology->name,
                  "slots", (int)topology->slots, "mtu", (int)topology->mtu, "seed",
                  (json_int_t)topology->seed, "cpu", "speed", speed_json(topology->cpu.speed),
                  "overhead_seconds", (double)topology->cpu.overhead / LB_SECOND, "hosts", hosts,
                  "switches", switches, "links", links);
    json_object_set_new(model, "ports", ports_json(topology));
    for (const lb_network_kind *const *network = lb_network_kinds; *network; network++)
        if ((*network)->json)
            json_object_set_new(model, (*network)->name, (*network)->json(topology));
    return model;
}

static json_t *routes_of(const lb_topology *topology, uint32_t host)
{
    const lb_routing *routing = &topology->routing;
    json_t *interfaces = json_object();
    json_t *routes = json_pack("{so so}", "address", address_json(routing->network + host + 1),
                               "interfaces", interfaces);
    if (topology->nodes[host].routed_ports == (topology->is_tree ? 0 : 1))
        return routes;
    for (uint32_t directed_link = 2 * (uint32_t)routing->first_link;
         directed_link < 2 * (routing->first_link + routing->link_count); directed_link++)
        if (lb_directed_link_source(topology, directed_link)->node == host)
            json_object_set_new(interfaces,
                                lb_directed_link_source(topology, directed_link)->interface,
                                json_array());
    for (uint32_t to = 0; to < topology->host_count; to++) {
        uint32_t directed_link = lb_topology_next_hop(topology, host, to);
        if (directed_link != LB_NO_DIRECTED_LINK)
            json_array_append_new(
                json_object_get(interfaces,
                                lb_directed_link_source(topology, directed_link)->interface),
                address_json(routing->network + to + 1));
    }
    return routes;
}

json_t *lb_topology_routes_json(const lb_topology *topology)
{
    json_t *routes = json_object();
    for (uint32_t host = 0; host < topology->host_count; host++)
        json_object_set_new(routes, topology->nodes[host].name, routes_of(topology, host));
    return routes;
}
