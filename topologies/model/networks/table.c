/* The table of the kinds of network, and what is looked up in it. */
#include <assert.h>

#include "topologies/model/networks/network.h"

/* Nodes and links are numbered in this order. The numbers seed each link's losses and index stored
 * reports, so a new kind goes at the end. */
const lb_network_kind *const lb_network_kinds[] = {
    &lb_network_tree,
    &lb_network_shape,
    &lb_network_graph,
    &lb_network_optical,
    &lb_network_direct,
    &lb_network_awg,
    NULL,
};

const lb_link_properties *lb_link_kind_properties(lb_link_kind kind)
{
    for (const lb_network_kind *const *network = lb_network_kinds;; network++) {
        assert(*network && "a network declares each kind of link");
        for (size_t i = 0; i < (*network)->link_kind_count; i++)
            if ((*network)->link_kinds[i].kind == kind)
                return &(*network)->link_kinds[i];
    }
}

const char *lb_link_kind_name(lb_link_kind kind)
{
    return lb_link_kind_properties(kind)->name;
}

lb_link_parameters lb_link_timed_parameters(lb_link_kind kind, lb_link_parameters parameters)
{
    return lb_link_parameters_only(parameters, lb_link_kind_properties(kind)->timed);
}

bool lb_link_kind_may_change(lb_link_kind kind, const char *key)
{
    return lb_link_kind_properties(kind)->timed & 1U << lb_link_parameter_named(key);
}

void lb_topology_print_networks(const lb_topology *topology, FILE *out)
{
    for (const lb_network_kind *const *network = lb_network_kinds; *network; network++)
        if ((*network)->print)
            (*network)->print(topology, out);
}
