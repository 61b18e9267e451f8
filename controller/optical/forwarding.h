/* Computes a rank's forwarding table: the next hop of its large messages to each other rank. It
 * does no I/O.
 *
 * A job uses only the circuits that are up, are not cut, and join two of its own hosts. Where
 * those give a shortest path, messages take it. Planned circuits count towards such paths only
 * if the plan says so; otherwise they carry the plan's shares. Leased circuits are left to
 * leases.h. */
#pragma once

#include "common/abi/routes.h"
#include "controller/optical/circuits.h"
#include "controller/optical/switching.h"
#include "controller/planner/circuit_rule.h"
#include "controller/planner/host_routes.h"
#include "controller/planner/traffic_splits.h"

/* A rank, and where its job runs. */
typedef struct {
    uint32_t rank;
    uint32_t ranks;
    uint32_t *hosts; /* of each rank */
} lb_placement;

/* Keeps the paths of recent jobs, so that only the first of a job's ranks pays for them. */
typedef struct lb_forwarding lb_forwarding;

lb_forwarding *lb_forwarding_new(const lb_circuit_table *circuits, lb_circuit_rule rule);
void lb_forwarding_free(lb_forwarding *forwarding);

/* From now on, planned circuits carry what the splits say: shares, or shortest paths. */
void lb_forwarding_use_splits(lb_forwarding *forwarding, const lb_splits *splits);

/* From now on, these go before all else for their pairs; see user_routes.h. */
void lb_forwarding_use_routes(lb_forwarding *forwarding, const lb_host_routes *routes);
bool lb_forwarding_has_user_route(const lb_forwarding *forwarding, const bool *hosts,
                                  lb_host_pair pair);

/* From now on, a running schedule gives the routes in place of circuits; see scheduling.h. */
struct lb_scheduling;
void lb_forwarding_use_schedule(lb_forwarding *forwarding, const struct lb_scheduling *scheduling);
const struct lb_scheduling *lb_forwarding_scheduling(const lb_forwarding *forwarding);

/* Call it when the set of circuits that work has changed. */
void lb_forwarding_invalidate(lb_forwarding *forwarding);

/* Of the circuits as they are now; NULL where they join only hosts. */
const lb_switching *lb_forwarding_switching(lb_forwarding *forwarding);

/* Whether a job on these hosts sends along a shortest path, which goes before any shares. */
bool lb_forwarding_has_path(lb_forwarding *forwarding, const bool *hosts, uint32_t from,
                            uint32_t to);

/* Whether the user's circuits carry a pair's large or small messages, so that the plan need not. */
bool lb_forwarding_is_provided_for(lb_forwarding *forwarding, const bool *hosts, lb_host_pair pair,
                                   bool is_large);

/* Entries are in the order of their destinations. Release the table with lb_routes_clear. */
lb_route_table lb_forwarding_table(lb_forwarding *forwarding, const lb_placement *placement);
