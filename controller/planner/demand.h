/* Traffic between hosts, which is what circuits are planned for. */
#pragma once

#include "controller/planner/traffic.h"
#include "topologies/model/topology.h"

typedef struct {
    uint32_t from, to, phase;
    bool circuit_eligible; /* large messages between leaves */
    double bytes;
    uint64_t order;     /* among transfers, by their lowest ranks */
    const bool *relays; /* by host: it may relay these bytes */
} lb_transfer;

/* Starts as {0}. */
typedef struct {
    lb_transfer *transfers;
    size_t count;
    uint32_t phases;
    /* What it was added up from, and each rank's host; NULL if only the hosts' sums are known. */
    const lb_traffic *traffic;
    const uint32_t *hosts;
} lb_demand;

void lb_demand_add(lb_demand *demand, lb_transfer transfer);
void lb_demand_clear(lb_demand *demand);

/* Adds up what is alike, and sorts by `steerable`, the hosts and the phase. Planners need that. */
void lb_demand_merge(lb_demand *demand);

/* Of ranks that run on `hosts`; tidy. It borrows the traffic, the hosts and the relays. */
lb_demand lb_demand_of(const lb_topology *topology, const lb_traffic *traffic,
                       const uint32_t *hosts, const bool *relays);
