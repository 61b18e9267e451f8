/* Where a picture puts the nodes of the packet network: hosts in the lowest row, and each switch as
 * many rows up as it is links from a host. */
#pragma once

#include "topologies/model/topology.h"

typedef struct {
    unsigned row;  /* 0 for hosts */
    double across; /* from 0 to 1 */
    size_t row_size;
} lb_node_position;

/* One for each node. The caller frees them. */
lb_node_position *lb_topology_layout(const lb_topology *topology, unsigned *top_row);
