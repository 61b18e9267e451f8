/* Keeps the packet network's routes away from links that are down.
 *
 * The routes in force at any time are those for the links' states one detection time earlier. The
 * timekeeper's log has those states, and nothing else is remembered, so a restarted controller
 * arrives at the same routes. */
#pragma once

#include <event2/event.h>

#include "topologies/model/topology.h"

typedef struct lb_failover lb_failover;

typedef struct {
    lb_topology *topology;  /* whose routes it changes */
    const char *link_log;   /* as in common/abi/link_log.h */
    const char *namespaces; /* as in controller/packet/kernels.h */
    /* The switches have to follow. It may be called before lb_failover_new returns. */
    void (*rerouted)(void *context);
    void *context;
} lb_failover_settings;

lb_failover *lb_failover_new(struct event_base *base, lb_failover_settings settings,
                             lb_error *error);
void lb_failover_free(lb_failover *failover);
