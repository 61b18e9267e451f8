/* The demand matrix: bytes from host to host in each phase. Planners work from this, and not
 * from the traffic between ranks, because circuits join hosts. */
#pragma once

#include "controller/planner/circuit_rule.h"
#include "controller/planner/traffic.h"

typedef struct {
    uint32_t from, to, phase;
    lb_eligibility eligibility;
    double bytes;
    uint64_t order;     /* breaks ties: transfers between lower ranks come first */
    const bool *relays; /* by host, whether it may relay; one array for each job */
} lb_transfer;

/* Starts as {0}. */
typedef struct {
    lb_transfer *transfers;
    size_t count;
    uint32_t phases;
    /* The traffic that it sums up, and each rank's host. Both are NULL in a live planner's. */
    const lb_traffic *traffic;
    const uint32_t *hosts;
} lb_demand;

void lb_demand_add(lb_demand *demand, lb_transfer transfer);
void lb_demand_clear(lb_demand *demand);

/* Removes the transfers whose `relays` are this very array. */
void lb_demand_remove_job(lb_demand *demand, const bool *relays);

/* Sorts the transfers by `eligibility`, hosts and phase, and adds up those that agree in all
 * of these. Planners take only a demand that has been merged. */
void lb_demand_merge(lb_demand *demand);

/* Whether a merged demand has large messages from one host to the other that may take circuits. */
bool lb_demand_joins(const lb_demand *demand, uint32_t from, uint32_t to);

/* The merged demand of ranks that run on `hosts`. It borrows the traffic, hosts and relays. */
lb_demand lb_demand_of(const lb_topology *topology, lb_circuit_rule rule, const lb_traffic *traffic,
                       const uint32_t *hosts, const bool *relays);
