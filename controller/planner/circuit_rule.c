#include "controller/planner/circuit_rule.h"
#include "topologies/model/attachment.h"

#include <math.h>

#define HEADERS 120 /* bytes that go with even an empty message */

/* The size from which an idle circuit is sooner than a path of one or two such links; or infinity.
 * A circuit has two links. */
static double break_even_on(const lb_topology *topology, const lb_link_parameters *link,
                            bool is_alone)
{
    const lb_link_parameters *circuit = &topology->optical.parameters;
    double gain = lb_link_byte_time(link) - lb_link_byte_time(circuit);
    double loss = 2 * (double)(circuit->delay - link->delay) - 2 * HEADERS * gain;
    loss += is_alone ? (double)link->delay + HEADERS * lb_link_byte_time(link) : 0;
    return gain > 0 ? fmax(ceil(loss / gain), 0) : INFINITY;
}

/* The same against the packet network between any two hosts, even neighbours. Every route begins
 * and ends with a link of a host. In a tree those are all alike. */
static double break_even_size(const lb_topology *topology)
{
    double size = 0;
    for (size_t i = 0; i < (topology->is_tree ? 1 : topology->packet_link_count); i++) {
        const lb_link *link = &topology->links[i];
        bool is_direct = link->kind == LB_LINK_DIRECT;
        if (link->kind != LB_LINK_UPLINK)
            size = fmax(size, fmax(break_even_on(topology, &link->parameters, is_direct),
                                   break_even_on(topology, &link->back, is_direct)));
    }
    return size;
}

lb_circuit_rule lb_circuit_rule_of(const lb_topology *topology, bool whenever_sooner)
{
    const lb_optical *optical = &topology->optical;
    lb_circuit_rule rule = {optical->threshold, optical->threshold, false};
    if (lb_attachment_of(topology)->at_leaves)
        return (lb_circuit_rule){0, 0, false};
    rule.inside_leaves = lb_attachment_of(topology)->has_blocks;
    if (rule.inside_leaves || !whenever_sooner || optical->node == LB_NO_NODE)
        return rule;
    double size = break_even_size(topology);
    rule.inside_leaves = size <= (double)optical->threshold;
    if (rule.inside_leaves && !optical->is_threshold_set)
        rule.direct_threshold = (uint64_t)size;
    return rule;
}

lb_eligibility lb_eligibility_of(const lb_topology *topology, lb_circuit_rule rule,
                                 lb_host_pair hosts, uint64_t size)
{
    bool crosses = lb_topology_leaf(topology, hosts.a) != lb_topology_leaf(topology, hosts.b);
    if (size < rule.direct_threshold || !(crosses || rule.inside_leaves))
        return LB_TREE_ONLY;
    return size < rule.threshold ? LB_DIRECT_CIRCUIT : LB_ANY_ROUTE;
}
