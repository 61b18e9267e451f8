#include "controller/openflow/flows.h"

#include <netinet/in.h>
#include <string.h>

#include "common/memory.h"
#include "controller/openflow/numbers.h"
#include "topologies/model/routing.h"

enum {
    UPLINK_PRIORITY = 100,
    HOST_PRIORITY = 200,
    ECMP_PRIORITY = 210,
    CIRCUIT_PRIORITY = 300,
    WAVELENGTH_PRIORITY = 400,
};

void lb_flows_add(lb_flow_set *set, lb_flow flow)
{
    set->flows = lb_grown(set->flows, set->count, sizeof flow);
    set->flows[set->count++] = flow;
}

static int compare_flows(const void *one, const void *other)
{
    return memcmp(one, other, sizeof(lb_flow));
}

lb_flow_set lb_flows_sorted(const lb_flow_set *set)
{
    lb_flow_set sorted = {.flows = lb_calloc(set->count + 1, sizeof(lb_flow))};
    for (; sorted.count < set->count; sorted.count++)
        sorted.flows[sorted.count] = set->flows[sorted.count];
    qsort(sorted.flows, sorted.count, sizeof(lb_flow), compare_flows);
    return sorted;
}

bool lb_flows_contain(const lb_flow_set *sorted, const lb_flow *flow)
{
    return bsearch(flow, sorted->flows, sorted->count, sizeof *flow, compare_flows) != NULL;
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

/* The id of the group for the node's shortest paths to a host, or 0 if there is no choice. Hosts
 * that lie behind the same ports share a group, which is numbered after the first of them. */
static uint32_t group_towards(lb_flow_set *set, const lb_topology *topology, uint32_t node,
                              uint32_t host)
{
    lb_group group = {.id = host + 1};
    size_t ports = 0;
    for (uint32_t hop = LB_NO_DIRECTED_LINK;
         (hop = lb_routing_equal_hop(topology, node, host, hop)) != LB_NO_DIRECTED_LINK; ports++)
        lb_group_add_port(&group, lb_directed_link_source(topology, hop)->port);
    if (ports < 2)
        return 0;
    for (size_t i = 0; i < set->group_count; i++)
        if (memcmp(set->groups[i].ports, group.ports, sizeof group.ports) == 0)
            return set->groups[i].id;
    lb_flows_add_group(set, &group);
    return group.id;
}

/* Each switch has a salt of its own. With one for all, the connections that a switch has sent the
 * same way would all go the same way at the next one too. */
void lb_flows_add_routes(lb_flow_set *set, const lb_topology *topology, uint32_t node)
{
    for (uint32_t host = 0; host < topology->host_count; host++) {
        lb_flow flow = {
            .priority = HOST_PRIORITY,
            .destination = LB_TREE_NETWORK + host + 1,
            .mask = UINT32_MAX,
            .output = lb_directed_link_source(topology, lb_topology_next_hop(topology, node, host))
                          ->port};
        lb_flows_add(set, flow);
        uint32_t group = topology->is_ecmp ? group_towards(set, topology, node, host) : 0;
        if (group)
            lb_flows_add(set, (lb_flow){.priority = ECMP_PRIORITY,
                                        .destination = flow.destination,
                                        .mask = flow.mask,
                                        .protocol = IPPROTO_TCP,
                                        .group = group,
                                        .salt = (uint32_t)lb_routing_hash(topology, node)});
    }
}

void lb_flows_add_tree(lb_flow_set *set, const lb_topology *topology, uint32_t node)
{
    for (size_t i = 0; i < topology->packet_link_count; i++) {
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
