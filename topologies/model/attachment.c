#include "topologies/model/attachment.h"

#include <sys/param.h>

#include "common/printable.h"

const lb_attachment lb_attachments[LB_ATTACH_KINDS] = {
    [LB_ATTACH_HOSTS] = {"hosts", "hosts", "h0, h1", .at_hosts = true},
    [LB_ATTACH_LEAVES] = {"leaves", "leaf switches", "s0, s1", .at_leaves = true},
    [LB_ATTACH_HFAST] = {"hfast", "hosts or blocks", "h0, b0", .at_hosts = true,
                         .has_blocks = true},
};

bool lb_topology_circuit_end(const lb_topology *topology, const char *name, uint32_t *node,
                             lb_error *error)
{
    if (!lb_circuits_are_switched(topology))
        return lb_topology_host(topology, name, node, error);
    *node = lb_topology_node_named(topology, name);
    if (*node != LB_NO_NODE && topology->nodes[*node].optical_ports > 0)
        return true;
    if (lb_attachment_of(topology)->has_blocks)
        return lb_bad_input(error,
                            "'%s' has no optical port; circuits join the hosts h0 to h%u and the "
                            "blocks b0 to b%u",
                            LB_SHOWN(name), topology->host_count - 1, topology->optical.blocks - 1);
    return lb_bad_input(
        error, "'%s' has no optical port; circuits join leaf switches, such as %s and %s",
        LB_SHOWN(name), topology->nodes[lb_topology_leaf_node(topology, 0)].name,
        topology->nodes[lb_topology_leaf_node(topology, topology->leaf_count - 1)].name);
}

static uint32_t site_of(const lb_topology *topology, uint32_t node)
{
    return node < topology->host_count
               ? lb_topology_leaf_node(topology, lb_topology_leaf(topology, node))
               : node;
}

static lb_host_pair sites_of(const lb_topology *topology, lb_host_pair circuit)
{
    uint32_t a = site_of(topology, circuit.a);
    uint32_t b = site_of(topology, circuit.b);
    return (lb_host_pair){MIN(a, b), MAX(a, b)};
}

bool lb_circuit_needs_wavelength(const lb_topology *topology, lb_host_pair circuit)
{
    return topology->optical.wavelengths > 0 &&
           (circuit.a < topology->host_count) == (circuit.b < topology->host_count) &&
           site_of(topology, circuit.a) != site_of(topology, circuit.b);
}

bool lb_circuits_share_wavelengths(const lb_topology *topology, lb_host_pair one,
                                   lb_host_pair other)
{
    if (!lb_circuit_needs_wavelength(topology, one))
        return false;
    one = sites_of(topology, one);
    other = sites_of(topology, other);
    return one.a == other.a && one.b == other.b;
}

uint32_t lb_wavelengths_left(const lb_topology *topology, const lb_host_pair *circuits,
                             size_t count, lb_host_pair circuit)
{
    if (!lb_circuit_needs_wavelength(topology, circuit))
        return UINT32_MAX;
    uint32_t left = topology->optical.wavelengths;
    for (size_t i = 0; i < count && left > 0; i++)
        left -= lb_circuits_share_wavelengths(topology, circuit, circuits[i]);
    return left;
}

bool lb_refuse_wavelength(const lb_topology *topology, lb_host_pair circuit, lb_error *error)
{
    lb_host_pair sites = sites_of(topology, circuit);
    return lb_bad_input(error,
                        "no wavelength is free between %s and %s, as 'wavelengths' is %u; raise "
                        "'wavelengths' or do with fewer circuits there",
                        topology->nodes[sites.a].name, topology->nodes[sites.b].name,
                        topology->optical.wavelengths);
}
