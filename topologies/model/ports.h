/* The ports that a topology uses, as a measure of what its networks cost. */
#pragma once

#include "topologies/model/topology.h"

typedef struct {
    /* Electrical ports of packet switches, by what they lead to. */
    uint32_t to_hosts, between_switches, to_optical;
    uint32_t between_hosts; /* the ends of direct links, where hosts do the work of switches */
    uint32_t electrical;    /* the sum of those */
    uint32_t optical;       /* of the circuit switch and the AWG */
} lb_port_counts;

lb_port_counts lb_topology_count_ports(const lb_topology *topology);
