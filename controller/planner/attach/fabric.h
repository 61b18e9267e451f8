/* The routes that circuits give when they end at packet switches. The controller programs the
 * switches from these, and the planners estimate with the very same. A fabric never changes once it
 * is made, and depends only on which nodes are joined.
 *
 * Switches forward by destination. A destination is called a target: between leaves it is a host,
 * and in HFAST a host's optical port, numbered host by host. */
#pragma once

#include "controller/planner/shortest_paths.h"
#include "controller/planner/traffic_splits.h"
#include "topologies/model/attachment.h"

/* Optical links are named by the directed link that leaves their node. */
typedef struct {
    const lb_topology *topology;
    uint32_t *partners;    /* by optical link: that at the circuit's other end, if there is one */
    uint32_t *exits;       /* each node's links with circuits, sorted by the node that they reach */
    uint32_t *exit_counts; /* by node */
    uint8_t *hops;         /* from block to block; see hfast_routes.c */
    uint32_t *next;        /* by block and target */
} lb_fabric;

lb_fabric lb_fabric_of(const lb_topology *topology, const lb_circuit_ends *circuits, size_t count);

/* Each circuit takes the lowest free ports. */
lb_fabric lb_fabric_of_splits(const lb_topology *topology, const lb_splits *splits);
void lb_fabric_clear(lb_fabric *fabric);

/* The optical link at the other end of this one's circuit, or LB_NO_DIRECTED_LINK. */
static inline uint32_t lb_fabric_partner(const lb_fabric *fabric, uint32_t link)
{
    return fabric->partners[link / 2 - fabric->topology->optical.first_link];
}

/* The node at the other end of this link's circuit, or LB_NO_NODE. */
uint32_t lb_fabric_neighbour(const lb_fabric *fabric, uint32_t link);

/* Returns the number of a node's links that have circuits. */
size_t lb_fabric_exits(const lb_fabric *fabric, uint32_t node, const uint32_t **first);

/* Appends the two links of the circuit that begins with this one. */
void lb_fabric_cross(const lb_fabric *fabric, uint32_t link, lb_packet_route *route);

uint32_t lb_fabric_target_count(const lb_topology *topology);
uint32_t lb_fabric_target_address(const lb_topology *topology, uint32_t target);

/* The optical link on which a switch sends to a target, or LB_NO_DIRECTED_LINK. */
uint32_t lb_fabric_next(const lb_fabric *fabric, uint32_t node, uint32_t target);

/* The whole route between two hosts. False if it would cross no circuit. */
bool lb_fabric_route(const lb_fabric *fabric, uint32_t from, uint32_t to, lb_packet_route *route);

/* Whether HFAST's blocks lead from one target to another. */
bool lb_fabric_blocks_join(const lb_fabric *fabric, uint32_t from, uint32_t to);

typedef struct {
    void (*prepare)(lb_fabric *fabric); /* may be NULL */
    uint32_t (*next)(const lb_fabric *fabric, uint32_t node, uint32_t target);
    bool (*route)(const lb_fabric *fabric, uint32_t from, uint32_t to, lb_packet_route *route);
} lb_fabric_ops;

extern const lb_fabric_ops lb_leaf_routes, lb_hfast_routes;
