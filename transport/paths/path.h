/* The interface of a path: one way for frames to get from this rank to a peer. There are three:
 * a direct TCP connection, the route through relays that the controller's table gives, and the
 * AWG board.
 *
 * A message takes one path, which the send queue chooses when the message's turn comes. Data
 * frames to a peer are numbered across all paths, and the receiver merges them by that number.
 * So a path only has to deliver its own frames in order.
 *
 * To add a path, define its operations, give its state a member in lb_peer and in lb_transport
 * (transport/shared_state.h), and add a row to the table in transport/transport.c. */
#pragma once

#include <stdio.h>

#include "transport/transport.h"

typedef enum {
    LB_PATH_SENT,
    LB_PATH_BLOCKED, /* The path calls lb_send_queue_resume once it can go on. */
    LB_PATH_LOST,    /* The rest of the message is to take the table's first path. */
} lb_path_result;

/* Those marked as optional may be NULL. transport/shared_state.h describes the two locks. */
typedef struct {
    bool takes_cpu; /* for as long as bytes travel, so that compressing cannot overlap with that */

    /* Optional. `open` runs before the endpoint address is published, `start` once the peers exist,
     * and `close` after they have gone, even if `open` has failed or never run. */
    bool (*open)(lb_transport *transport, lb_error *error);
    bool (*start)(lb_transport *transport, lb_error *error);
    void (*close)(lb_transport *transport);

    /* The path's state in a peer is zeroed before `init_peer`. */
    void (*init_peer)(lb_peer *peer);
    void (*clear_peer)(lb_peer *peer);

    /* These are called with `sending` held. */

    /* Whether to take a message that is part of so many bytes. Not asked of the first path. */
    bool (*accepts)(const lb_transport *transport, const lb_peer *peer, uint64_t whole_size);
    /* Sends one frame of the peer's first message, which it gets from lb_send_queue_next_frame. */
    lb_path_result (*send_frame)(lb_transport *transport, lb_peer *peer);
    /* Optional. Fills in the header fields that only this path uses, before the checksum. */
    void (*stamp_frame)(const lb_transport *transport, lb_peer *peer, lb_frame *frame);
    /* Writes a line for each thing that the path waits for with this peer. */
    void (*describe)(const lb_peer *peer, FILE *out);

    /* These are called with `progressing` held. */

    /* Delivers or discards the first frame that the path holds from the peer. Returns false if it
     * holds none, or only frames whose turn has not come. */
    bool (*deliver_next)(lb_transport *transport, lb_peer *peer);
    /* Optional. No path can deliver any more from the peer for now. */
    void (*delivery_done)(lb_transport *transport, lb_peer *peer);
} lb_path_ops;

/* A path puts a pointer to one of these in the transport's epoll set with each descriptor. `ready`
 * is called with `progressing` held. */
typedef struct lb_poll_handler {
    void (*ready)(lb_transport *transport, struct lb_poll_handler *handler, uint32_t events);
} lb_poll_handler;
