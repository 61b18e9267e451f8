/* The expanded topology as JSON. */
#include "topologies/model/topology.h"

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
    return json_pack("{s:s, s:s?, s:o, s:o}", "name", node->name, "leaf",
                     topology->is_tree ? topology->nodes[node->parent].name : NULL, "address",
                     address_json(LB_TREE_NETWORK + host + 1), "management_address",
                     address_json(LB_MANAGEMENT_NETWORK + host + 1));
}

static json_t *switch_json(const lb_node *node)
{
    static const char *const kinds[] = {[LB_NODE_TREE_SWITCH] = "tree",
                                        [LB_NODE_OPTICAL_SWITCH] = "optical",
                                        [LB_NODE_AWG_ROUTER] = "awg"};
    return json_pack("{s:s, s:s, s:I}", "name", node->name, "kind", kinds[node->kind],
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
    return lb_link_parameters_add_json(
        &link->wire,
        json_pack("{s:s, s:s, s:[o, o]}", "name", link->name, "kind", lb_link_kind_name(link->kind),
                  "ends", end_json(topology, &link->lower), end_json(topology, &link->upper)));
}

static json_t *optical_json(const lb_topology *topology)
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
        &optical->wire,
        json_pack("{s:i, s:i, s:f, s:I, s:o}", "circuits", (int)optical->circuits, "ports",
                  (int)optical->ports, "setup_seconds", (double)optical->setup / (double)LB_SECOND,
                  "threshold", (json_int_t)optical->threshold, "connect", connect));
}

static json_t *rate_json(uint64_t rate)
{
    return rate == LB_RATE_UNLIMITED ? json_null() : json_integer((json_int_t)rate);
}

static json_t *awg_json(const lb_awg_network *awg)
{
    const lb_awg *model = &awg->model;
    if (awg->node == LB_NO_NODE)
        return json_null();
    return lb_link_parameters_add_json(
        &awg->wire,
        json_pack("{sI si sf sf so so sf sI}", "frame", (json_int_t)model->frame,
                  "frames_per_token", (int)model->frames_per_token, "hop_delay_seconds",
                  (double)model->hop_delay / LB_SECOND, "fibre_metres", (double)model->fibre / 1000,
                  "write", rate_json(model->write), "read", rate_json(model->read),
                  "access_seconds", (double)model->access / LB_SECOND, "memory",
                  (json_int_t)model->memory));
}

json_t *lb_topology_json(const lb_topology *topology)
{
    json_t *hosts = json_array();
    json_t *switches = json_array();
    json_t *links = json_array();
    for (uint32_t host = 0; host < topology->host_count; host++) {
        json_array_append_new(hosts, host_json(topology, host));
        json_object_set_new(json_array_get(hosts, host), "speed",
                            speed_json(topology->nodes[host].speed));
    }
    for (size_t node = topology->host_count; node < topology->node_count; node++)
        json_array_append_new(switches, switch_json(&topology->nodes[node]));
    for (size_t link = 0; link < topology->link_count; link++)
        json_array_append_new(links, link_json(topology, &topology->links[link]));
    return json_pack("{s:s, s:i, s:i, s:I, s:{s:o, s:f}, s:o, s:o, s:o, s:o, s:o}", "name",
                     topology->name, "slots", (int)topology->slots, "mtu", (int)topology->mtu,
                     "seed", (json_int_t)topology->seed, "cpu", "speed",
                     speed_json(topology->cpu.speed), "overhead_seconds",
                     (double)topology->cpu.overhead / LB_SECOND, "hosts", hosts, "switches",
                     switches, "links", links, "optical", optical_json(topology), "awg",
                     awg_json(&topology->awg));
}

static json_t *routes_of(const lb_topology *topology, uint32_t host)
{
    const lb_routing *routing = &topology->routing;
    json_t *interfaces = json_object();
    for (uint32_t directed_link = 2 * (uint32_t)routing->first_link;
         directed_link < 2 * (routing->first_link + routing->link_count); directed_link++)
        if (lb_directed_link_source(topology, directed_link)->node == host)
            json_object_set_new(interfaces, lb_directed_link_source(topology, directed_link)->interface,
                                json_array());
    for (uint32_t to = 0; to < topology->host_count; to++) {
        uint32_t directed_link = lb_topology_next_hop(topology, host, to);
        if (directed_link != LB_NO_DIRECTED_LINK)
            json_array_append_new(
                json_object_get(interfaces, lb_directed_link_source(topology, directed_link)->interface),
                address_json(routing->network + to + 1));
    }
    return json_pack("{so so}", "address", address_json(routing->network + host + 1), "interfaces",
                     interfaces);
}

json_t *lb_topology_routes_json(const lb_topology *topology)
{
    json_t *routes = json_object();
    for (uint32_t host = 0; host < topology->host_count; host++)
        json_object_set_new(routes, topology->nodes[host].name, routes_of(topology, host));
    return routes;
}
