#include "topologies/model/ports.h"

static bool is_optical(lb_node_kind kind)
{
    return kind == LB_NODE_OPTICAL_SWITCH || kind == LB_NODE_AWG_ROUTER;
}

lb_port_counts lb_topology_count_ports(const lb_topology *topology)
{
    lb_port_counts ports = {0};
    for (uint32_t directed_link = 0; directed_link < 2 * topology->link_count; directed_link++) {
        lb_node_kind near =
            topology->nodes[lb_directed_link_source(topology, directed_link)->node].kind;
        lb_node_kind far =
            topology->nodes[lb_directed_link_source(topology, directed_link ^ 1)->node].kind;
        if (is_optical(near))
            ports.optical++;
        else if (near == LB_NODE_HOST)
            ports.between_hosts += far == LB_NODE_HOST;
        else if (far == LB_NODE_HOST)
            ports.to_hosts++;
        else if (is_optical(far))
            ports.to_optical++;
        else
            ports.between_switches++;
    }
    ports.electrical =
        ports.to_hosts + ports.between_switches + ports.to_optical + ports.between_hosts;
    return ports;
}
