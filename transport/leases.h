/* The application's side of leases (common/abi/leases.h): circuits that the transport's user asks
 * for. While a lease is granted, large messages to that rank go straight over its circuit. Whatever
 * becomes of a lease, every message is delivered.
 *
 * Any thread may call these. Answers come in lb_transport_progress. */
#pragma once

#include "common/abi/leases.h"
#include "transport/transport.h"

typedef enum {
    LB_LEASE_WAITING,
    LB_LEASE_GRANTED,
    LB_LEASE_REFUSED, /* or the controller is away */
} lb_lease_state;

typedef struct {
    const lb_lease_network *network; /* NULL unless leases are offered; lasts until the close */
    uint32_t free_ports, free_budget;
    uint64_t threshold; /* smaller messages take no circuit */
} lb_lease_offer;

/* What one user wants: leases to ranks of this job on other hosts. */
typedef struct {
    const lb_lease *leases;
    size_t count;
    lb_time term; /* as in lb_lease_request; asking for the same list again renews it */
} lb_lease_list;

lb_lease_offer lb_transport_lease_offer(lb_transport *transport);

/* Gives up the list that the caller has wanted so far, and wants the new one. Several callers'
 * lists add up. Frames that have not arrived when their lease ends are sent again on the tree. */
void lb_transport_change_leases(lb_transport *transport, lb_lease_list before, lb_lease_list after);
lb_lease_state lb_transport_lease_state(lb_transport *transport, const lb_lease *lease);

/* Whether all frames that have followed a route to the rank are known to have arrived. */
bool lb_transport_has_arrived(lb_transport *transport, uint32_t rank);

/* The rest is for the transport itself, and is under `sending`. */

typedef struct {
    lb_lease lease;
    lb_lease_state state;
} lb_wanted_lease;

typedef struct {
    lb_collective_policy policy;
    lb_lease_network *network;
    uint32_t free_ports, free_budget;
    lb_wanted_lease *wanted;
    size_t count;
    bool outdated;  /* the table still routes over a lease that has been given up */
    bool connected; /* to a controller that offers leases */
} lb_lease_table;

/* The status of a new table, whose network it may take over; or NULL when the controller is lost.
 */
void lb_leases_answered(lb_transport *transport, lb_lease_status *status);
void lb_leases_close(lb_transport *transport);

/* Whether a message may follow a route, and counts as demand. */
bool lb_leases_allow_route(const lb_transport *transport, const lb_send *send);
bool lb_leases_allow_report(const lb_transport *transport, const lb_send *send);
