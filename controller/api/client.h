/* One client of the control API, and the form of the operations that it can request.
 *
 * A client may be a user's command, a rank or a host's AWG board. It has at most one open request.
 * Where the reply has to wait for an event, `awaits` says for which. */
#pragma once

#include <sys/queue.h>

#include "common/ipc/server.h"
#include "common/record.h"
#include "controller/controller.h"

typedef enum {
    LB_AWAITS_NOTHING,
    LB_AWAITS_CIRCUIT_UP,
    LB_AWAITS_CIRCUIT_DOWN,
    LB_AWAITS_MATCHING, /* that the fixed circuits are those that it has asked for */
    LB_AWAITS_PLAN,     /* that the planned circuits are up */
    LB_AWAITS_SCHEDULE, /* that the change of schedule is complete */
    LB_AWAITS_RINGS,    /* that every board has formed its ring */
} lb_api_wait;

/* A rank's standing request for its forwarding table. All zeros for any other client. */
typedef struct {
    lb_placement placement;
    lb_route_table sent; /* the last table; its routes are NULL before the first */
    json_t *sent_leases; /* and its answer to the rank's leases, or NULL */
    bool stale;          /* its table may have changed since */
    uint64_t drained[LB_MAX_OPTICAL_PORTS]; /* the id of the last circuit that it has left there */
    uint64_t drained_change; /* the last change of schedule that it has drained for */
    uint32_t undrained;      /* in HFAST, the set of its ports for which it has yet to answer */
    lb_live_job *job;
    lb_planned_job *planned; /* NULL unless the plan is from a traffic file */
} lb_api_subscription;

typedef struct lb_api_client {
    LIST_ENTRY(lb_api_client) others;
    lb_controller *controller;
    lb_ipc_connection *connection;
    bool is_member; /* of a class */
    lb_api_wait awaits;
    uint64_t circuit_id; /* that it awaits */
    lb_api_subscription subscription;
    lb_lessee lessee;
    bool holds, bypasses; /* as it has asked with "plan-hold" */
    struct {
        bool registered;
        uint32_t host;
        uint64_t epoch; /* of the last tuning that it was sent */
    } board;
} lb_api_client;

/* Both end the open request. The reply is released; for NULL, none is sent. */
void lb_api_reply(lb_api_client *client, json_t *reply);
void lb_api_refuse(lb_api_client *client, const lb_error *error);

typedef struct {
    const char *name;              /* the request's "op" */
    const lb_record_type *request; /* its other keys; NULL if it has none */
    const char *hint;              /* what those must hold, for when they do not */
    /* Gets the decoded request. It replies, or sets what the client awaits, or fails. */
    bool (*run)(lb_api_client *client, const void *request, lb_error *error);
} lb_api_operation;
