/* Leases: how a rank asks the controller for circuits to other ranks of its job, for the steps of
 * a collective. They travel on the rank's subscription to its forwarding table (routes.h).
 *
 * The rank sends {"op": "lease", ...} with all that it wants, which replaces its last request and
 * has no reply. Its tables carry the answer under the key "leases". The table that first says that
 * a lease is granted is also the first that routes over its circuit. */
#pragma once

#include <stdlib.h>

#include "common/clock.h"
#include "common/error.h"

#define LB_MAX_LEASES 1024 /* that one rank wants at a time */

/* What the planner does with the messages of collectives. */
typedef enum {
    LB_COLLECTIVES_ROUTED,  /* They are like any others. */
    LB_COLLECTIVES_LEASED,  /* The same, but ranks may also lease circuits for them. */
    LB_COLLECTIVES_ON_TREE, /* They take no circuit, and are not reported as demand. */
} lb_collective_policy;

/* Two ranks want the same lease if they name each other and the same purpose. */
typedef struct {
    uint64_t purpose; /* a number that the two have not used lately */
    uint32_t to;
    bool early; /* The rank has other things to do first, during which it may be set up. */
} lb_lease;

static inline bool lb_same_lease(const lb_lease *a, const lb_lease *b)
{
    return a->to == b->to && a->purpose == b->purpose;
}

typedef struct {
    uint32_t job; /* tells apart jobs that run on the same hosts */
    lb_lease *leases;
    size_t count;
    lb_time term; /* Unless 0, the request lapses if no other follows within this time. */
} lb_lease_request;

/* The network as the topology describes it, which is the same for all ranks of a job. */
typedef struct {
    uint32_t *hosts, *leaves; /* of each rank */
    size_t ranks, leaf_entries;
    double host_rate, uplink_rate, circuit_rate; /* bytes a second; the slowest of each kind */
    lb_time latency;                             /* between the job's farthest hosts, on the tree */
    lb_time setup;
    uint32_t ports, budget;
    uint32_t wavelengths; /* the most circuits between two leaves; 0 for no limit */
} lb_lease_network;

typedef struct {
    lb_collective_policy policy;
    lb_lease_network *network;        /* only in a subscription's first table, and with leases */
    uint32_t free_ports, free_budget; /* what the user's circuits and failed ports leave over */
    lb_lease *granted, *refused;      /* One that is in neither is still being waited for. */
    size_t granted_count, refused_count;
} lb_lease_status;

static inline void lb_lease_network_free(lb_lease_network *network)
{
    if (!network)
        return;
    free(network->hosts);
    free(network->leaves);
    free(network);
}

static inline void lb_lease_status_clear(lb_lease_status *status)
{
    lb_lease_network_free(status->network);
    free(status->granted);
    free(status->refused);
    *status = (lb_lease_status){0};
}

struct json_t; /* The plugin alone uses what is above, and is built without Jansson. */

extern const struct lb_record_type lb_lease_request_type, lb_lease_network_type,
    lb_lease_status_type;

/* Reads the "leases" of a table for so many ranks. A table without them gives all zeros. Release
 * the status with lb_lease_status_clear. */
bool lb_lease_status_parse(const struct json_t *table, size_t ranks, lb_lease_status *status,
                           lb_error *error);
