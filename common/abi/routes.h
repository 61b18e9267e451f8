/* A rank's forwarding table, as the controller sends it and the transport uses it.
 *
 * A rank asks with {"op": "routes", "rank": R, "hosts": [the host of each rank]} and keeps the
 * connection open. It gets the table at once, and again whenever the table changes.
 * If the table asks for it, the rank sends {"op": "demand", "sent": [[RANK, BYTES], ...]} from time
 * to time, which has no reply. It may have like lists under "apart" and "small".
 * For each circuit under "draining" it sends {"op": "drained", "local": ADDRESS}, also without a
 * reply, once all that it has sent over that circuit has reached the other end. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "common/clock.h"
#include "common/error.h"

/* Inside a cluster, the path of the controller's socket. */
#define LB_CONTROL_VARIABLE "LAMBDABED_CONTROL"

#define LB_ROUTE_PARTS 1000

/* The next hop of large messages to one rank. */
typedef struct {
    uint32_t to;
    uint32_t via; /* may equal `to` */
    /* The IPv4 addresses of the circuit's ends, in host byte order. Both are 0 on the tree. */
    uint32_t local, remote;
    uint32_t parts; /* among a table's `own`: its share, of LB_ROUTE_PARTS */
    uint32_t from;  /* among a table's `transit`: the origin */
} lb_route;

/* A rank that has no entry is reached directly, on the tree. */
typedef struct {
    uint64_t threshold; /* messages of this many bytes or more follow the routes */
    /* Smaller ones from this size on take a route that is one circuit to their destination. If it
     * is 0, acknowledgements do too. */
    uint64_t direct_threshold;
    size_t count;
    lb_route *routes;
    /* Unless NULL, the rank's own messages follow these, and `routes` are for what it relays. They
     * are sorted by destination, and several for one split its bytes. */
    size_t own_count;
    lb_route *own;
    size_t transit_count; /* For what it relays from one origin, these go before `routes`. */
    lb_route *transit;
    /* Circuits at its host, by their addresses alone: those that are about to go, and those that
     * work although `routes` do not lead over them to every rank at their other end. */
    size_t draining_count, spare_count;
    lb_route *draining, *spare;
    lb_time report_every; /* how often to send "demand", or 0 for never */
    size_t near_count;    /* With that, the ranks on its own leaf. */
    uint32_t *near;
    uint64_t tree_rate; /* its part of its host's link in bytes a second, if the job has circuits */
    uint64_t circuit_rate; /* in bytes a second; 0 for unlimited */
    bool has_relays;       /* The plan has some of the job's traffic take relays. */
    /* Under a schedule, the bytes to keep under way to a peer; and otherwise 0. `circuit_rate` is
     * then that of all the host's slices, and each route's `parts` say how much of it that gets. */
    uint64_t schedule_window;
} lb_route_table;

typedef enum {
    LB_DEMAND_LARGE,
    LB_DEMAND_APART, /* large messages inside the leaf, at other times than any between leaves */
    LB_DEMAND_SMALL,
    LB_DEMAND_KINDS,
} lb_demand_kind;

static inline bool lb_route_is_direct(const lb_route *route)
{
    return route->via == route->to && route->remote;
}

struct json_t; /* The plugin alone uses the types above, and is built without Jansson. */

struct json_t *lb_routes_request(uint32_t rank, const char *const *hosts, size_t ranks);
struct json_t *lb_routes_demand(const uint64_t *bytes,
                                size_t ranks); /* by kind, and then by rank */
struct json_t *lb_routes_drained(uint32_t local);
struct json_t *lb_routes_reply(const lb_route_table *table);

/* Reads a reply, whose ranks must all be below `ranks`. Release the table with lb_routes_clear. */
bool lb_routes_parse(const struct json_t *reply, size_t ranks, lb_route_table *table,
                     lb_error *error);
bool lb_routes_are_same(const lb_route_table *one, const lb_route_table *other);
void lb_routes_clear(lb_route_table *table);
