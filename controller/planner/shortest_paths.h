/* Shortest paths from leaf to leaf, made of circuits and of hops between the hosts of one leaf.
 * A hop's length is inverse to its rate. A path that reaches the destination's leaf goes straight
 * to the destination. A set of paths never changes once it is made. */
#pragma once

#include "topologies/model/topology.h"

#define LB_TREE_HOP UINT32_MAX

typedef struct {
    uint32_t hosts[2];
    uint32_t ports[2]; /* optical */
} lb_circuit_ends;

typedef struct {
    uint32_t host;       /* the next one */
    uint32_t local_port; /* the circuit's optical ports, or LB_TREE_HOP */
    uint32_t remote_port;
} lb_path_hop;

typedef struct {
    uint32_t tree_hops, circuits;
} lb_path_size;

typedef struct lb_paths lb_paths;

/* Paths over all of these circuits. They are found when first asked for, once for each leaf and
 * each host that has a circuit, in time proportional to the number of those. */
lb_paths *lb_paths_new(const lb_topology *topology, const lb_circuit_ends *circuits, size_t count);
void lb_paths_free(lb_paths *paths);

/* The first hop of a shortest path; false within a leaf, and where circuits do not reach.
 * Each hop gets strictly nearer, so any choice among equal ones is free of loops. The choice is
 * made by `sender` and `receiver`: neighbouring numbers get different hops. */
bool lb_paths_next(lb_paths *paths, uint32_t from, uint32_t to, uint32_t sender, uint32_t receiver,
                   lb_path_hop *hop);

/* What such a path is made of; false in the same cases. */
bool lb_paths_size(lb_paths *paths, uint32_t from, uint32_t to, lb_path_size *size);
