/* Routes on the packet network. Those of a tree follow from its shape. Over a file's `links` they
 * are shortest paths by hops, which are computed here.
 *
 * Among equally short paths to a destination, a node takes the link that carries the fewest pairs
 * of hosts so far. That spreads the pairs evenly over a fat tree.
 *
 * Routes around failures depend only on which links are down, and not on the order in which they
 * failed. So every program that is told of the same links has the same routes. */
#pragma once

#include "topologies/model/topology.h"

/* For the parser. It fills in topology->routing for its links, and fails for a route of more than
 * LB_MAX_HOPS. */
bool lb_routing_make(lb_topology *topology, lb_error *error);
bool lb_routing_allows_ecmp(const lb_topology *topology, lb_error *error);
void lb_routing_clear(lb_routing *routing);

/* Whether the link is one of those that these routes run over. */
static inline bool lb_routing_covers(const lb_topology *topology, size_t link)
{
    return link - topology->routing.first_link < topology->routing.link_count;
}

/* Whether the node has several of those links. */
bool lb_routing_has_choice(const lb_topology *topology, uint32_t node);

/* Changes the topology's routes to shortest paths without the links that are `down`, an array by
 * link. A route that crosses none of them stays as it is. A node that is cut off from a host keeps
 * its route from the intact network, so that its frames are lost on the link that is to blame. */
void lb_routing_avoid(lb_topology *topology, const bool *down);
bool lb_routing_avoids(const lb_topology *topology, size_t link);

/* Enumerates the directed links that leave a node on a shortest path to a host. Begin with
 * LB_NO_DIRECTED_LINK as `previous`, which also marks the end. */
uint32_t lb_routing_equal_hop(const lb_topology *topology, uint32_t node, uint32_t host,
                              uint32_t previous);

/* The number of paths that a TCP connection may take. It marks their links in `used`. */
double lb_routing_count_paths(const lb_topology *topology, lb_host_pair hosts, bool *used);

/* Evenly spread bits that depend on the topology's seed and on `what`. */
uint64_t lb_routing_hash(const lb_topology *topology, uint64_t what);
