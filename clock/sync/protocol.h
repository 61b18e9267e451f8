/* What the timekeepers of a spread cluster tell each other (topologies/model/machines.h).
 *
 * The lead's timekeeper has the clock and every link. A worker's has the threads and the TAPs of
 * its own hosts, and no clock of its own. They go in lockstep, by these rules:
 *   - Each message from the lead carries the time.
 *   - A worker sends its status only when it has settled: it has acted on all messages so far, no
 *     thread has a turn, and every packet that its hosts have sent is ahead of that status.
 *   - The lead lets no event happen until each worker's status covers all that was sent to it.
 * So every event has its whole effect before the next, as on one machine, and the times are the
 * same. All machines run the same program, so the structures travel as they are. */
#pragma once

#include "clock/control.h"
#include "clock/keeper/recorder.h"

/* The comments say what `subject` and the payload are. */
typedef enum {
    /* From the lead. */
    LB_SYNC_WELCOME,  /* the page's offsets */
    LB_SYNC_ROUND,    /* All hosts with a thread that is due take a turn. */
    LB_SYNC_DELIVERY, /* the directed link that leaves the TAP; a packet as a TAP takes it */
    LB_SYNC_ANSWER,   /* lb_sync_turn, filled in */

    /* From a worker. */
    LB_SYNC_STATUS, /* lb_sync_status */
    LB_SYNC_TALLY,  /* lb_keeper_status, with what threads.h and parts.h count */
    LB_SYNC_PACKET, /* as for a delivery; its time is that until which it is held, or 0 */
    LB_SYNC_DROPS,  /* a directed link; lb_link_counters to add */
    LB_SYNC_TURN,   /* a thread's number; lb_sync_turn. The worker waits for the answer. */
    LB_SYNC_THREAD, /* a thread's number; lb_sync_thread_event */
    LB_SYNC_LINES,  /* a file of log_relay.h; whole lines to append to it */

    /* Either way. */
    LB_SYNC_TUNNEL, /* a packet of the management network */
    LB_SYNC_STREAM, /* a connection of socket_relay.h; its next bytes, or none at its end */

    LB_SYNC_KINDS
} lb_sync_kind;

typedef struct {
    lb_time time;
    uint32_t kind; /* lb_sync_kind */
    uint32_t subject;
    uint64_t size; /* of the payload that follows */
} lb_sync_header;

typedef struct {
    uint64_t received; /* messages so far */
    lb_time next;      /* when it needs a round, or LB_NEVER */
    uint64_t turns;    /* so far */
    uint64_t stalls;   /* as for lb_task_scheduler_stalls */
} lb_sync_status;

typedef struct {
    uint32_t domain;
    bool asks_tcp;
    lb_recorded_turn turn;
    lb_tcp_query query;
    lb_activity_id activity;
} lb_sync_turn;

typedef struct {
    uint32_t domain;
    uint32_t event; /* lb_thread_event */
} lb_sync_thread_event;
