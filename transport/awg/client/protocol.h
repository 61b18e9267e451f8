/* Between a host's programs and its board: packets on a Unix socket, in the machine's own layout.
 * The board speaks first, with a hello. Times are emulated. */
#pragma once

#include <stdatomic.h>

#include "transport/awg/ring/ring.h"

#define LB_BOARD_LISTENER_FD 3         /* which the board inherits */
#define LB_BOARD_MAX_BYTES (64 * 1024) /* of data in one request */

/* This bit and a named region's offset make the port of all programs that have that region open. */
#define LB_REGION_PORT 0x80000000U

/* Shared by a board with its own host's programs. They write only the first field. */
typedef struct {
    _Atomic lb_time bus_free;
    _Atomic lb_time next_due;                            /* as lb_ring_next_due */
    _Atomic uint64_t present, lost_at[LB_AWG_MAX_HOSTS]; /* as in lb_ring_view */
} lb_board_page;

/* The descriptors that come with the hello. */
enum {
    LB_BOARD_MEMORY, /* the host's copy, to be read only */
    LB_BOARD_PAGE,
    LB_BOARD_EVENTS,
    LB_BOARD_DESCRIPTORS
};

typedef struct {
    lb_awg model;
    uint32_t host, hosts;
    uint32_t port;
    uint64_t epoch; /* in which the ring last became whole */
    lb_tree_cost tree[LB_AWG_MAX_HOSTS];
} lb_board_hello;

typedef enum {
    LB_BOARD_WRITE,    /* its data follows; the only one without a reply */
    LB_BOARD_CATCH_UP, /* applies the cells that are due */
    LB_BOARD_FLUSH,
    LB_BOARD_CLAIM,
    LB_BOARD_RELEASE,
} lb_board_request_kind;

typedef struct {
    uint32_t kind;
    uint32_t offset;
    uint32_t signals; /* 1 if the signal follows the write */
    lb_time at;
    lb_awg_signal signal;
    lb_claim claim;
} lb_board_request;

typedef struct {
    bool lost; /* the host has been out of its ring since the hello */
    lb_time at;
    lb_grant grant;
} lb_board_reply;

typedef struct {
    bool is_signal; /* or the ring has changed */
    lb_time at;
    lb_awg_signal signal;
} lb_board_event;
