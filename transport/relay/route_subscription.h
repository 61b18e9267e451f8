/* Keeps a rank supplied with its forwarding table, across restarts of the controller.
 * While there is no controller the last table stays in force, as the circuits do. */
#pragma once

#include <event2/event.h>
#include <stdio.h>

#include "common/abi/leases.h"
#include "common/abi/routes.h"
#include "transport/wire/endpoint_address.h"

typedef struct {
    void *context;
    void (*table)(void *context, const lb_route_table *table);
    /* Follows a table that has a status, and takes that over. NULL says that the controller is
     * lost. */
    void (*leases)(void *context, lb_lease_status *status);
} lb_route_subscription_io;

typedef struct lb_route_subscription lb_route_subscription;

/* Waits for the first table, so that a job's first message already follows it. If none comes, it
 * says so on standard error and keeps trying from the loop. Only the plugin alone
 * (no_controller.c) returns NULL. */
lb_route_subscription *lb_route_subscription_new(struct event_base *loop, const char *path,
                                                 const lb_endpoint_address *endpoints,
                                                 uint32_t ranks, uint32_t rank,
                                                 const lb_route_subscription_io *io);
void lb_route_subscription_free(lb_route_subscription *subscription);

/* Tells the controller the bytes sent to each rank, unless it is away or not reading. */
void lb_route_subscription_report(lb_route_subscription *subscription, const uint64_t *bytes);

/* Answers an entry of a table's `draining`. */
void lb_route_subscription_drained(lb_route_subscription *subscription, uint32_t local);

/* Sends a request for leases. A new controller gets the last one again. */
void lb_route_subscription_lease(lb_route_subscription *subscription,
                                 const lb_lease_request *request);

/* Writes a line if it has no table from the controller, or no connection to it. */
void lb_route_subscription_describe(const lb_route_subscription *subscription, FILE *out);
