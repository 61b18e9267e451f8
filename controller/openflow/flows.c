#include "controller/openflow/flows.h"

#include <string.h>

#include "common/memory.h"
#include "controller/openflow/numbers.h"

enum {
    UPLINK_PRIORITY = 100,
    HOST_PRIORITY = 200,
    CIRCUIT_PRIORITY = 300,
    WAVELENGTH_PRIORITY = 400,
};

void lb_flows_add(lb_flow_set *set, lb_flow flow)
{
    set->flows = lb_grown(set->flows, set->count, sizeof flow);
    set->flows[set->count++] = flow;
}

bool lb_flows_contain(const lb_flow_set *set, const lb_flow *flow)
{
    for (size_t i = 0; i < set->count; i++)
        if (memcmp(&set->flows[i], flow, sizeof *flow) == 0)
            return true;
    return false;
}

void lb_flows_add_group(lb_flow_set *set, const lb_group *group)
{
    set->groups = lb_grown(set->groups, set->group_count, sizeof *group);
    set->groups[set->group_count++] = *group;
}

const lb_group *lb_flows_group(const lb_flow_set *set, uint32_t id)
{
    for (size_t i = 0; i < set->group_count; i++)
        if (set->groups[i].id == id)
            return &set->groups[i];
    return NULL;
}

void lb_flows_clear(lb_flow_set *set)
{
    free(set->groups);
    free(set->flows);
    *set = (lb_flow_set){0};
}

static void add_hosts_behind(lb_flow_set *set, const lb_topology *topology, const lb_link *link)
{
    const lb_node *below = &topology->nodes[link->lower.node];
    for (uint32_t host = below->first_host; host < below->first_host + below->host_count; host++)
        lb_flows_add(set, (lb_flow){.priority = HOST_PRIORITY,
                                    .destination = LB_TREE_NETWORK + host + 1,
                                    .mask = UINT32_MAX,
                                    .output = link->upper.port});
}

void lb_flows_add_routes(lb_flow_set *set, const lb_topology *topology, uint32_t node)
{
    for (uint32_t host = 0; host < topology->host_count; host++)
        lb_flows_add(set,
                     (lb_flow){.priority = HOST_PRIORITY,
                               .destination = LB_TREE_NETWORK + host + 1,
                               .mask = UINT32_MAX,
                               .output = lb_directed_link_source(
                                             topology, lb_topology_next_hop(topology, node, host))
                                             ->port});
}

void lb_flows_add_tree(lb_flow_set *set, const lb_topology *topology, uint32_t node)
{
    for (size_t i = 0; i < topology->link_count; i++) {
        const lb_link *link = &topology->links[i];
        if (link->upper.node == node)
            add_hosts_behind(set, topology, link);
        else if (link->lower.node == node)
            lb_flows_add(set, (lb_flow){.priority = UPLINK_PRIORITY,
                                        .destination = LB_TREE_NETWORK,
                                        .mask = UINT32_MAX << (32 - LB_NETWORK_PREFIX),
                                        .output = link->lower.port});
    }
}

void lb_flows_add_awg(lb_flow_set *set, uint32_t hosts)
{
    for (uint32_t host = 0; host < hosts; host++)
        for (uint32_t wavelength = 0; wavelength < hosts; wavelength++)
            lb_flows_add(set, (lb_flow){.priority = WAVELENGTH_PRIORITY,
                                        .in_port = host + 1,
                                        .tag = LB_AWG_TAG(wavelength),
                                        .output = wavelength ? (host + wavelength) % hosts + 1
                                                             : OF_PORT_IN});
}

void lb_flows_add_circuit(lb_flow_set *set, uint32_t port_a, uint32_t port_b)
{
    lb_flows_add(set, (lb_flow){.priority = CIRCUIT_PRIORITY, .in_port = port_a, .output = port_b});
    lb_flows_add(set, (lb_flow){.priority = CIRCUIT_PRIORITY, .in_port = port_b, .output = port_a});
}
