/* What init asks of the timekeeper: one packet each way, on a Unix socket that it inherits. */
#pragma once

#include "clock/page.h"
#include "topologies/model/link_parameters.h"

#define LB_KEEPER_CONTROL_FD 3
#define LB_KEEPER_LISTENER_FD 4 /* for the clock library */

typedef enum {
    LB_KEEPER_STATUS,
    LB_KEEPER_ATTACH,  /* the TAP from which `directed_link` leaves */
    LB_KEEPER_CHANGE,  /* the link of `directed_link` */
    LB_KEEPER_CAPTURE, /* that link to a stream socket; or else two packet sockets that follow */
    LB_KEEPER_TRACE,   /* Records in the spool that follows, or without one no longer. */
    LB_KEEPER_FLUSH,   /* Writes what it has recorded so far. */
    LB_KEEPER_TRAFFIC, /* Starts `traffic`. */
    /* `machine`: the socket to it, and the TAP that joins their management networks. On a worker,
     * the listening socket that stands for the controller's follows. */
    LB_KEEPER_JOIN,
} lb_keeper_operation;

typedef struct {
    uint32_t from, to; /* hosts */
    uint64_t rate;     /* bits a second, with all headers */
    lb_time duration;
} lb_keeper_traffic;

typedef struct {
    lb_keeper_operation operation;
    uint32_t directed_link;
    lb_link_parameters parameters, back; /* from the link's lower end, and from its upper */
    bool down;
    bool is_followed; /* by another change, which is to happen at the same instant */
    lb_keeper_traffic traffic;
    uint32_t machine;
    uint64_t serial; /* which the reply repeats */
} lb_keeper_request;

/* The reply to every request. The counts are since the cluster's start. */
typedef struct {
    uint64_t serial;
    lb_time now;
    /* When the last frame arrived, or when a lost one is to be sent again. It is LB_NEVER while one
     * is on its way. */
    lb_time busy_until;
    uint64_t escapes;
    char last_escape[sizeof((lb_escapes *)0)->last];
    uint32_t last_escape_user;
    uint64_t real_timeouts; /* of the kernel's TCP */
    uint64_t emulator_drops;
    uint64_t turns, switch_questions; /* what the run has cost */
    bool is_spool_full;
} lb_keeper_status;

/* A capture's stream has this before each frame. Its reader ends it by shutting down its own
 * writing, and then gets the rest, and a last record without a frame. */
typedef struct {
    lb_time time; /* emulated, since 1970 */
    uint32_t size;
    uint32_t missed; /* frames so far, because the reader was too slow */
} lb_capture_record;
