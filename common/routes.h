/* A rank's forwarding table, as the controller sends it and the transport uses it.
 *
 * A rank asks with {"op": "routes", "rank": R, "hosts": [the host of each rank]} and keeps the
 * connection open. It gets the table at once, and again whenever the table changes. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "common/error.h"

/* Inside a cluster, the path of the controller's socket. */
#define LB_CONTROL_VARIABLE "LAMBDABED_CONTROL"

/* The next hop of large messages to one rank. */
typedef struct {
    uint32_t to;
    uint32_t via;    /* may equal `to`, over a circuit */
    uint32_t local;  /* IPv4 addresses of the circuit's two ends, in host byte order; */
    uint32_t remote; /* both 0 for a hop on the tree */
} lb_route;

/* A rank that has no entry is reached directly, on the tree. */
typedef struct {
    uint64_t threshold; /* messages of this many bytes or more follow the routes */
    size_t count;
    lb_route *routes;
} lb_route_table;

json_t *lb_routes_request(uint32_t rank, const char *const *hosts, size_t ranks);
json_t *lb_routes_reply(const lb_route_table *table);

/* Reads a reply, whose ranks must all be below `ranks`. Release the table with lb_routes_clear. */
bool lb_routes_parse(const json_t *reply, size_t ranks, lb_route_table *table, lb_error *error);
void lb_routes_clear(lb_route_table *table);
