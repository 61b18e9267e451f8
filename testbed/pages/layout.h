/* Where a picture puts the nodes of the packet network: hosts in the lowest row, and each switch as
 * many rows up as it is links from a host. */
#pragma once

#include "topologies/model/topology.h"

typedef struct {
    unsigned row;  /* 0 for hosts */
    double across; /* from 0 to 1 */
    size_t row_size;
} lb_spot;

/* One for each node. The caller frees them. */
lb_spot *lb_spots_of(const lb_topology *topology, unsigned *top_row);
