/* Where a job's ranks run, in the forms that routing needs. */
#pragma once

#include "topologies/model/topology.h"

typedef struct {
    bool *has;             /* by host: it runs a rank, and so can relay */
    uint32_t *lowest_rank; /* by host: the rank that relays for it */
    uint32_t *position;    /* of each rank, counting host by host whatever the order of the ranks */
} lb_layout;

lb_layout lb_layout_of(const lb_topology *topology, const uint32_t *hosts, uint32_t ranks);
void lb_layout_clear(lb_layout *layout);
