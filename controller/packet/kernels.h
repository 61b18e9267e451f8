/* The routes of hosts that have several links. Those are in the hosts' kernels, where the Mininet
 * driver has made one for each destination. This only moves them from one NIC to another. */
#pragma once

#include "topologies/model/topology.h"

typedef struct {
    const char *namespaces; /* a folder with each host's network namespace under its name */
    uint32_t *written;      /* next hops, by host and then by destination; NULL at first */
} lb_kernels;

/* Brings the kernels to the topology's routes. The first call assumes nothing about them. */
bool lb_kernels_follow(lb_kernels *kernels, const lb_topology *topology, lb_error *error);
void lb_kernels_clear(lb_kernels *kernels);
