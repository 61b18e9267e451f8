/* Messages on the connections of peer.h, other than the timekeepers' own. Both calls block. */
#pragma once

#include "common/record.h"

#define LB_PEER_MAX_MESSAGE (256U * 1024 * 1024)

/* The comments say what the payload is. */
typedef enum {
    /* Between the command and its tasks, as in task.h. */
    LB_PEER_ARRIVAL,       /* lb_task_arrival */
    LB_PEER_MARK,          /* a path of sharing.h, and in the answer whether it is seen */
    LB_PEER_TIMING,        /* nothing, and in the answer lb_core_timing */
    LB_PEER_CANCELLED,     /* A task has got SIGTERM. */
    LB_PEER_LEAD_ORDERS,   /* lb_lead_orders */
    LB_PEER_WORKER_ORDERS, /* lb_worker_orders */
    LB_PEER_JOIN,          /* a worker's number, as the first message to the lead */

    /* Requests to a worker's init, as in worker_calls.h, and its answers. */
    LB_PEER_SPAWN,    /* lb_init_request */
    LB_PEER_COUNTERS, /* nothing, and in the answer lb_worker_counters */
    LB_PEER_SPEED,    /* lb_worker_speed, and in the answer nothing */
    LB_PEER_SPOOL,    /* nothing, and in the answers its pieces, of which the last is empty */
    LB_PEER_FAILURE,  /* text */

    /* About a command, or a task. */
    LB_PEER_INPUT,  /* bytes, or none at the end */
    LB_PEER_TAKEN,  /* More input may come. */
    LB_PEER_OUTPUT, /* bytes, or none at the end */
    LB_PEER_ERRORS, /* likewise */
    LB_PEER_SIGNAL, /* its number */
    LB_PEER_EXIT,   /* the status */
} lb_peer_kind;

typedef struct {
    lb_peer_kind kind;
    size_t size;
    char *bytes; /* with a zero after them; the caller frees them */
} lb_peer_message;

/* Each is false with errno set. */
bool lb_peer_send(int socket, lb_peer_kind kind, const void *bytes, size_t size);
bool lb_peer_send_number(int socket, lb_peer_kind kind, int number);
bool lb_peer_send_json(int socket, lb_peer_kind kind, json_t *json); /* which it releases */

/* The error says only why the connection has ended, or is the text of an LB_PEER_FAILURE. */
bool lb_peer_receive(int socket, lb_peer_message *message, lb_error *error);

int lb_peer_number(const lb_peer_message *message);
bool lb_peer_decode(const lb_peer_message *message, const lb_record_type *type, void *record,
                    lb_error *error);
