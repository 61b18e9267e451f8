/* Routes that a user or a user's planner has laid down for large messages. Each lists the hosts
 * that a share of one pair's bytes passes. A hop takes a circuit where one joins its two hosts, and
 * otherwise the packet network. In JSON they are [{"hosts": ["h0", "h3", "h7"], "share": 0.5}]. */
#pragma once

#include "topologies/model/topology.h"

typedef struct {
    uint32_t *hosts; /* from the sender to the destination; at least two, and all different */
    size_t count;
    double share; /* What a pair's shares leave takes the packet network. */
} lb_host_route;

/* Starts as {0}. Sorted by sender and destination. The routes of one pair share no relay. */
typedef struct {
    lb_host_route *all;
    size_t count;
} lb_host_routes;

static inline uint32_t lb_host_route_end(const lb_host_route *route)
{
    return route->hosts[route->count - 1];
}

/* Routes without a share divide evenly what the others of their pair leave. */
bool lb_host_routes_parse(const lb_topology *topology, const json_t *list, lb_host_routes *routes,
                          lb_error *error);
json_t *lb_host_routes_json(const lb_topology *topology, const lb_host_routes *routes);
void lb_host_routes_clear(lb_host_routes *routes);

/* Returns the number of a pair's routes. */
size_t lb_host_routes_between(const lb_host_routes *routes, uint32_t from, uint32_t to,
                              const lb_host_route **first);

/* Whether every host of the route is marked in `hosts`. */
bool lb_host_route_is_within(const lb_host_route *route, const bool *hosts);
