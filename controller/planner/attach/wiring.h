/* Gives out circuits between any nodes, within the ports, the budget and the wavelengths. The
 * planners for leaves and for HFAST build their plans with it. */
#pragma once

#include "controller/planner/choose_circuits.h"
#include "controller/planner/matching.h"

typedef struct {
    const lb_plan_resources *resources;
    uint32_t *free_ports; /* by node */
    lb_splits chosen;
} lb_wiring;

lb_wiring lb_wiring_begin(const lb_plan_resources *resources);
lb_splits lb_wiring_end(lb_wiring *wiring);

/* Adds the circuit if it fits. */
bool lb_wiring_add(lb_wiring *wiring, lb_host_pair circuit);

/* Pairs of nodes, with the bytes between them in both directions, the heaviest first. */
typedef struct {
    lb_matching_edge *all;
    size_t count;
} lb_edges;

/* `nodes` gives the node that stands for each host, or LB_NO_NODE; NULL stands for the hosts
 * themselves. Only what may take circuits counts. Release `all` with free(). */
lb_edges lb_edges_of(const lb_plan_resources *resources, const lb_demand *demand,
                     const uint32_t *nodes);

/* One circuit for as many of the edges without one as can have it, preferring heavy ones. */
void lb_wiring_match(lb_wiring *wiring, const lb_edges *edges);

/* All further circuits, up to `most` for an edge: in proportion to the bytes, or round-robin. */
void lb_wiring_share_out(lb_wiring *wiring, const lb_edges *edges, bool by_bytes, uint32_t most);
