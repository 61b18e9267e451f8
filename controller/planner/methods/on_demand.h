/* The method `on-demand`: a circuit of its own for a pair whose traffic has grown, in place of the
 * least recently used. No relays, and no I/O. */
#pragma once

#include "controller/planner/choose_circuits.h"

#define LB_ON_DEMAND_BYTES (128 * 1024) /* on the tree, before a pair gets a circuit */

/* Starts as {0}. Both tables are by the lower and then the higher host. */
typedef struct {
    double *waiting; /* bytes */
    uint64_t *last_used;
    uint64_t step;
} lb_on_demand;

void lb_on_demand_clear(lb_on_demand *state);

/* Takes the traffic since the last call. A circuit that this has used stays. Returns whether the
 * steering has changed. */
bool lb_on_demand_step(lb_on_demand *state, const lb_plan_resources *resources, const lb_demand *recent,
                       lb_splits *splits);
