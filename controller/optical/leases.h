/* Turns the ranks' requests for leases (common/abi/leases.h) into circuits. It does no I/O and is
 * handed the time.
 *
 * A circuit is set up once the ranks at both its ends want it. Any circuit that already joins their
 * hosts serves as well. It is claimed until both have let go, so no lease is taken from under its
 * frames by another. It then stays as an idle circuit, which anything may preempt, in case the next
 * collective begins where this one ended.
 *
 * Leases cannot deadlock. A request waits only for circuits that both their ranks need now. Those
 * ranks can finish their step without any other circuit, and then let go. A request that the user's
 * circuits leave no room for is refused, but is still granted if room appears. A job that the
 * scheduler may stop gives its requests a term, after which they claim nothing. */
#pragma once

#include <sys/queue.h>

#include "common/abi/leases.h"
#include "controller/optical/forwarding.h"

typedef enum {
    LB_WISH_WAITING,
    LB_WISH_GRANTED,
    LB_WISH_REFUSED,
} lb_wish_state;

typedef struct {
    lb_lease lease;
    lb_circuit_claim urgency;
    lb_wish_state state;
    uint64_t circuit; /* the id of the one that serves it, or 0 */
} lb_wish;

/* A rank that has asked for leases. Starts as {0}. */
typedef struct lb_lessee {
    LIST_ENTRY(lb_lessee) others;
    const lb_placement *placement; /* NULL before its first request */
    uint32_t job;
    lb_time lapses_at;
    lb_wish *wishes;
    size_t count;
    bool changed; /* Its answer may differ. Whoever tells the rank clears this. */
} lb_lessee;

typedef LIST_HEAD(lb_lessees, lb_lessee) lb_lessees;

/* Replaces the rank's wishes. The placement must last until the rank leaves. */
bool lb_leases_request(lb_lessees *all, lb_lessee *lessee, const lb_placement *placement,
                       const lb_lease_request *request, lb_time now, lb_error *error);
void lb_leases_leave(lb_lessee *lessee);

/* Claims, begins and releases circuits, and updates the state of every wish. Call it after the two
 * above, and after any change to the circuits. */
void lb_leases_apply(lb_lessees *all, lb_circuit_table *table, lb_time now);

/* The answer to a rank, without the policy and the network. Release it with lb_record_clear. */
lb_lease_status lb_leases_status(const lb_lessee *lessee, const lb_circuit_table *table,
                                 uint32_t host);

/* Makes the rank's table send straight over its granted circuits. */
void lb_leases_add_routes(const lb_lessee *lessee, const lb_circuit_table *table,
                          lb_route_table *routes);

/* Release it with lb_record_clear. */
lb_lease_network lb_leases_network(const lb_circuit_table *table, const lb_placement *placement);
