/* Picks heavy pairs of hosts, so that no host is in more pairs than it has free ports.
 *
 * Taking the heaviest first can strand hosts: on a ring of partners it leaves gaps. So the result
 * is then improved along augmenting paths. That is no exact maximum, but takes about linear time.
 */
#pragma once

#include "topologies/model/topology.h"

typedef struct {
    lb_host_pair hosts;
    double weight;
    bool is_matched;
} lb_matching_edge;

/* The edges come with the heaviest first, and none is matched. `free_ports` is by
 * host, and is kept current. Returns the number of edges that it has matched, which is `most` at
 * most. */
size_t lb_match(lb_matching_edge *edges, size_t count, uint32_t *free_ports, uint32_t hosts,
                size_t most);
