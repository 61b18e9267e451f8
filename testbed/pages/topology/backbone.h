/* The graph in which a packet network's shape shows: the network without its terminals, which are
 * the hosts that have only one link, to a switch. So a torus of hosts and a torus of switches with
 * hosts have the same backbone.
 *
 * Vertices are numbered in the order of their first hosts. Where a shape leaves a choice, layouts
 * follow that order, so that a reader finds the hosts in sequence. */
#pragma once

#include "topologies/model/topology.h"

typedef struct {
    uint32_t node;
    uint32_t *neighbours; /* vertices, in rising order */
    size_t degree;
    uint32_t *terminals; /* hosts, in rising order */
    size_t terminal_count;
} lb_vertex;

typedef struct {
    const lb_topology *topology;
    lb_vertex *vertices;
    size_t count, edge_count;
    uint32_t *vertex_of; /* by node; a terminal has its switch's */
    uint16_t *distances; /* in links, for each pair of vertices */
} lb_backbone;

lb_backbone lb_backbone_new(const lb_topology *topology);
void lb_backbone_free(lb_backbone *backbone);

static inline unsigned lb_backbone_distance(const lb_backbone *backbone, uint32_t a, uint32_t b)
{
    return backbone->distances[a * backbone->count + b];
}

static inline bool lb_backbone_joins(const lb_backbone *backbone, uint32_t a, uint32_t b)
{
    return lb_backbone_distance(backbone, a, b) == 1;
}

/* A link of the packet network. A terminal's link has a == b. */
typedef struct {
    uint32_t a, b;     /* vertices, with a <= b */
    uint32_t terminal; /* a host, or LB_NO_NODE */
} lb_edge;

lb_edge lb_backbone_edge(const lb_backbone *backbone, size_t link);

/* The vertices in an order that follows from the graph and not from their numbers. That holds
 * unless vertices that no symmetry exchanges look alike by their distances to all others. The
 * caller frees it. */
uint32_t *lb_backbone_canonical_order(const lb_backbone *backbone);

/* Disjoint sets of the numbers below `count`, each named by its least. The caller frees them. */
uint32_t *lb_sets_new(size_t count);
uint32_t lb_sets_find(uint32_t *sets, uint32_t member);
void lb_sets_unite(uint32_t *sets, uint32_t a, uint32_t b);

/* Sorts numbers by `keys[number]`, and keeps the order of those with equal keys. */
void lb_sort_by_keys(uint32_t *numbers, size_t count, const double *keys);
