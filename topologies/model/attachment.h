/* Where circuits attach: to hosts, to leaf switches, or to hosts and a pool of packet switches as
 * in HFAST. The ends of a circuit are nodes, and this module says which nodes may be joined. */
#pragma once

#include "topologies/model/topology.h"

typedef struct {
    const char *name;
    const char *ends;    /* what a circuit joins, for messages: "hosts" */
    const char *example; /* of two ends */
    bool at_hosts, at_leaves, has_blocks;
} lb_attachment;

extern const lb_attachment lb_attachments[LB_ATTACH_KINDS];

static inline const lb_attachment *lb_attachment_of(const lb_topology *topology)
{
    return &lb_attachments[topology->optical.attach];
}

/* Whether circuits may end at packet switches, which then forward over them. */
static inline bool lb_circuits_are_switched(const lb_topology *topology)
{
    return lb_attachment_of(topology)->at_leaves || lb_attachment_of(topology)->has_blocks;
}

/* Looks up a node that has optical ports. The error says which there are. */
bool lb_topology_circuit_end(const lb_topology *topology, const char *name, uint32_t *node,
                             lb_error *error);

/* Whether `wavelengths` limits such a circuit: it joins two leaves, their hosts, or two blocks. */
bool lb_circuit_needs_wavelength(const lb_topology *topology, lb_host_pair circuit);

/* Whether both count against one limit of wavelengths. A limited circuit does so with itself. */
bool lb_circuits_share_wavelengths(const lb_topology *topology, lb_host_pair one,
                                   lb_host_pair other);

/* How many more circuits `wavelengths` allows where this one runs; UINT32_MAX without a limit. */
uint32_t lb_wavelengths_left(const lb_topology *topology, const lb_host_pair *circuits,
                             size_t count, lb_host_pair circuit);

/* Fills the error for a circuit that has no wavelength left. */
bool lb_refuse_wavelength(const lb_topology *topology, lb_host_pair circuit, lb_error *error);

/* Whether a list in a file or a plan may have this circuit twice. Switches spread their traffic
 * over parallel circuits, but a host sends over only one of them. */
static inline bool lb_circuit_may_repeat(const lb_topology *topology, lb_host_pair circuit)
{
    return circuit.a >= topology->host_count && circuit.b >= topology->host_count;
}
