/* The direct path: one TCP connection to the peer, used in both directions. The application's
 * own thread reads and writes it, which gives the lowest latency. The relay thread only sets it
 * up, when the first message needs it.
 *
 * A connection whose next frame is ahead of its turn is not read. So however many frames
 * overtake one on a slower path, they wait in TCP and take no memory here. */
#pragma once

#include "transport/paths/path.h"
#include "transport/tcp/rate_estimator.h"
#include "transport/wire/frame_reader.h"

typedef struct {
    lb_poll_handler handler; /* first, so that it leads to the socket */
    lb_peer *peer;
    int fd;           /* or -1 */
    uint32_t watched; /* the epoll events asked for */
    bool full;        /* a frame waits for room */
    bool paused;      /* it is not read, because its next frame is ahead of its turn */
    lb_reader reader; /* under `progressing` */
} lb_direct_socket;

/* Under `sending`. */
typedef struct {
    /* Peers that connect to each other at the same time end up with two connections. The first is
     * the one that the lesser name initiated. */
    lb_direct_socket sockets[2];
    bool connect_requested;
    lb_rate_estimator estimator;
    struct {
        lb_frame_buffer *buffer; /* a frame that its socket has not taken whole, or NULL */
        lb_direct_socket *socket;
        size_t written;
    } partial;
} lb_direct_peer;

extern const lb_path_ops lb_direct_path;

/* Takes over a connection that the relay thread has made or accepted. Needs `sending`. */
void lb_direct_path_connected(lb_transport *transport, lb_peer *peer, int fd, bool initiated);
