/* Turns the checked numbers of a file into nodes, links and addresses. Private to topologies/. */
#pragma once

#include "topologies/model/yaml/document.h"
#include "topologies/model/topology.h"

typedef struct {
    uint32_t fanout;
    lb_link_parameters wire;
    const lb_value *place; /* in the file */
} lb_tree_level;

typedef struct {
    lb_tree_level levels[LB_MAX_TREE_LEVELS]; /* from the hosts up */
    size_t level_count;
    uint32_t host_count;
    uint32_t switch_count;
    uint32_t max_hosts;
} lb_tree;

/* Makes the hosts, the tree if it has levels, and an optical switch if topology->optical.ports is
 * not 0. It leaves room for so many more switches and links, and for the ring, which comes last. */
void lb_topology_expand(lb_topology *topology, const lb_tree *tree, size_t switches, size_t links);
void lb_topology_add_awg(lb_topology *topology);

/* Returns its index. It is named by its kind and the number. */
uint32_t lb_topology_add_node(lb_topology *topology, lb_node_kind kind, uint32_t number,
                              uint32_t first_host, uint32_t host_count);
void lb_topology_add_link(lb_topology *topology, lb_link_kind kind, lb_link_parameters wire,
                          lb_link_end lower, lb_link_end upper);
