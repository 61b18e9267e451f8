/* Circuits that end at packet switches: the flows that lead over them, and in HFAST the ranks'
 * routes. It does no I/O.
 *
 * Switches send only over circuits that are up and not cut. A circuit that drains is the exception
 * in HFAST: it keeps the flows of the hosts that no other circuit reaches, until their ranks have
 * left it. A leaf needs no such flows, as the packet network takes over. */
#pragma once

#include "common/abi/routes.h"
#include "controller/optical/circuits.h"
#include "controller/planner/attach/fabric.h"

typedef struct {
    lb_fabric working;
    lb_fabric lingering; /* with those that drain */
    lb_fabric fixed;     /* the user's and the standing ones among the working */
} lb_switching;

lb_switching lb_switching_of(const lb_circuit_table *table);
void lb_switching_clear(lb_switching *switching);

/* Adds what a leaf or a block needs, above all flows of the packet network. */
void lb_switching_add_flows(const lb_switching *switching, uint32_t node, lb_flow_set *program);

/* Fills in `routes`, `own` if the table has those, and `draining`, for a rank on the host `here`.
 * Between leaves there are none, since the switches do all. */
void lb_switching_add_routes(const lb_switching *switching, uint32_t here, const uint32_t *hosts,
                             uint32_t ranks, lb_route_table *table);
