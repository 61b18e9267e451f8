/* A connection to the control API, for the files that serve its requests. */
#pragma once

#include <sys/queue.h>

#include "common/ipc/server.h"
#include "controller/controller.h"
#include "controller/optical/subscriber.h"

typedef enum {
    LB_AWAITS_NOTHING,
    LB_AWAITS_CIRCUIT_UP,
    LB_AWAITS_CIRCUIT_DOWN,
    LB_AWAITS_PLAN,
    LB_AWAITS_RINGS,
} lb_awaited;

typedef struct lb_caller {
    LIST_ENTRY(lb_caller) others;
    lb_controller *controller;
    lb_ipc_connection *client;
    lb_awaited awaits;
    uint64_t ticket; /* the circuit's id */
    lb_subscriber *subscription;
    lb_live_job *job;        /* that the subscription is for */
    lb_planned_job *planned; /* the same, under a plan from a traffic file */
    bool behind;             /* its table may have changed */
    bool is_board;           /* of this host, */
    uint32_t host;
    uint64_t tuned; /* and last told this epoch */
} lb_caller;

/* api.c. For a message of NULL, the error is the reply. */
void lb_caller_reply(lb_caller *to, json_t *message, const lb_error *error);
bool lb_caller_read_host(const lb_caller *from, const json_t *request, const char *key,
                         uint32_t *host, lb_error *error);

/* An operation replies, or says what its caller awaits, or fails. */
typedef bool lb_operation(lb_caller *from, const json_t *request, lb_error *error);

/* api_awg.c */
lb_operation lb_op_awg, lb_op_awg_tune, lb_op_awg_leave, lb_op_awg_join, lb_op_board,
    lb_op_board_settled;
void lb_caller_tell_rings(lb_caller *to);
void lb_caller_drop_board(lb_caller *gone);
