/* The time for which each directed link is busy, in each phase.
 *
 * The packet network's directed links have their numbers in the topology. After those come the
 * hosts' optical ports, each for what it sends. */
#pragma once

#include "controller/planner/demand.h"
#include "controller/planner/traffic_splits.h"

/* The directed links that some bytes take. It is large, so only its `count` is initialised. */
typedef struct {
    size_t count;
    uint32_t links[2 * LB_MAX_HOPS + 1];
} lb_link_path;

/* Each appends. A circuit counts once, at the port that sends. */
void lb_link_path_add_tree(lb_link_path *path, const lb_topology *topology, uint32_t from,
                           uint32_t to);
void lb_link_path_add_circuit(lb_link_path *path, const lb_topology *topology, uint32_t host,
                              uint32_t port);

/* Over the crossing, or over the packet network for NULL. */
void lb_link_path_set(lb_link_path *path, const lb_topology *topology, uint32_t from, uint32_t to,
                      const lb_crossing *crossing);

typedef struct {
    size_t link_count;
    uint32_t phases;
    double *seconds_per_byte; /* by link */
    double *seconds;          /* by phase and then by link */
} lb_loads;

lb_loads lb_loads_new(const lb_topology *topology, uint32_t phases);
void lb_loads_clear(lb_loads *loads);
void lb_loads_add(lb_loads *loads, const lb_link_path *path, uint32_t phase, double bytes);

/* The busiest link's time: in one phase, summed over the phases, and with all phases as one. */
double lb_loads_max(const lb_loads *loads, uint32_t phase);
double lb_loads_phased(const lb_loads *loads);
double lb_loads_overall(const lb_loads *loads);

/* Of a demand that follows the shares. */
lb_loads lb_loads_of(const lb_topology *topology, const lb_demand *demand, const lb_splits *splits);
