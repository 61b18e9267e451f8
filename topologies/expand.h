/* Turns the checked numbers of a file into nodes, links and addresses. Private to topologies/. */
#pragma once

#include "topologies/document.h"
#include "topologies/topology.h"

typedef struct {
    uint32_t fanout;
    lb_wire wire;
    const lb_value *place; /* in the file */
} lb_tree_level;

typedef struct {
    lb_tree_level levels[LB_MAX_TREE_LEVELS]; /* from the hosts up */
    size_t level_count;
    uint32_t host_count;
    uint32_t switch_count;
    uint32_t most_hosts;
} lb_tree;

/* Adds an optical switch too if topology->optical.ports is not 0, and a router if
 * topology->awg.model.memory is not. */
void lb_topology_expand(lb_topology *topology, const lb_tree *tree);
