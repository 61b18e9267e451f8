/* Putting ranks on hosts. Each gives the host of each rank, to be freed; the ranks must fit. */
#pragma once

#include "controller/planner/traffic.h"
#include "topologies/model/topology.h"

/* As mpirun does: host by host. */
uint32_t *lb_place_in_order(const lb_topology *topology, uint32_t ranks);

/* Uses as many leaves as that does, but so that few bytes of large messages go between them. Ranks
 * stay in order unless METIS finds a smaller cut. */
uint32_t *lb_place_by_traffic(const lb_topology *topology, const lb_traffic *traffic);
