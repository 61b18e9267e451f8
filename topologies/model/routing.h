/* Routes on the packet network. Those of a tree follow from its shape. Over a file's `links` they
 * are shortest paths by hops, which are computed once, here. Private to topologies/.
 *
 * Among equally short paths to a destination, a node takes the link that carries the fewest pairs
 * of hosts so far. That spreads the pairs evenly over a fat tree. */
#pragma once

#include "topologies/model/topology.h"

/* Fills in topology->routing for its links. Fails for a route of more than LB_MAX_HOPS. */
bool lb_routing_make(lb_topology *topology, lb_error *error);
