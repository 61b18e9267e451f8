/* The relay thread makes and accepts all connections and carries routed frames, so that both go
 * on while the application computes or sleeps. It joins the relay protocol (relay.h) to the
 * neighbour connections, the controller's tables and the application's mailboxes, in one event
 * loop. */
#pragma once

#include "common/ipc/stall_report.h"
#include "transport/relay/mailbox.h"
#include "transport/tcp/egress.h"

typedef struct {
    const lb_endpoint_address *endpoints; /* the job's, by rank; they outlive the thread */
    uint32_t ranks, rank;
    int listening;
    const char *control;  /* the controller's socket, or NULL */
    lb_egress *egress;    /* shared with the application */
    lb_mailbox *commands; /* to the relay thread */
    lb_mailbox *events;   /* from it */
    /* Adds the application's part when the thread is asked what it waits for. */
    lb_waits_describe *describe;
    void *context;
} lb_relay_thread_setup;

typedef struct lb_relay_thread lb_relay_thread;

/* Fetches the first forwarding table. Nothing else happens until the start. */
lb_relay_thread *lb_relay_thread_new(const lb_relay_thread_setup *setup, lb_error *error);
bool lb_relay_thread_start(lb_relay_thread *thread, lb_error *error);

/* Ends the thread, closes its connections and frees it. Returns its final counters. */
lb_relay_counters lb_relay_thread_stop(lb_relay_thread *thread);

/* Any thread may ask. */
lb_relay_counters lb_relay_thread_count(const lb_relay_thread *thread);
