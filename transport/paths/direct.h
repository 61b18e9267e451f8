/* The direct path: one TCP connection to the peer, used in both directions. The application's
 * own thread reads and writes it, which gives the lowest latency. The relay thread only sets it
 * up, when the first message needs it.
 *
 * A connection whose next frame is ahead of its turn is not read. So however many frames
 * overtake one on a slower path, they wait in TCP and take no memory here.
 *
 * On a fast connection, a large plain block costs no more than under any other use of TCP: it is
 * written from where the user has it, only TCP checks it, and if it is long it is read to where the
 * user wants it. */
#pragma once

#include "transport/paths/path.h"
#include "transport/tcp/interface_speed.h"
#include "transport/tcp/rate_estimator.h"
#include "transport/wire/frame_buffer.h"
#include "transport/wire/frame_reader.h"

typedef struct {
    lb_poll_handler handler; /* first, so that it leads to the socket */
    lb_peer *peer;
    int fd;             /* or -1 */
    uint32_t watched;   /* the epoll events asked for */
    bool full;          /* a frame waits for room */
    bool paused;        /* it is not read, because its next frame is ahead of its turn */
    uint8_t precedence; /* of its packets */
    uint32_t sequence;  /* that a short header would imply if it were written next */
    lb_reader reader;   /* under `progressing` */
} lb_direct_socket;

/* Under `sending`. */
typedef struct {
    /* Peers that connect to each other at the same time end up with two connections. The first is
     * the one that the lesser name initiated. */
    lb_direct_socket sockets[2];
    lb_way_out way_out;
    bool connect_requested;
    bool is_fast; /* so that our checksum would slow it down */
    lb_rate_estimator estimator;
    double wire_time;      /* its last answer, or 0 */
    unsigned short_frames; /* that needed the rate only for the checksum */
    bool sampled;          /* A first block has been sent plain for it to measure. */
    struct {
        lb_direct_socket *socket; /* NULL unless a frame is being written */
        lb_frame frame;
        lb_frame_buffer *copy; /* of a block that is the packer's, if it has to wait; or NULL */
        size_t written, piece_size;
    } writing;
} lb_direct_peer;

extern const lb_path_ops lb_direct_path;

/* For lb_transport_piece_size. Needs `sending`. */
size_t lb_direct_path_piece_size(const lb_peer *peer);

/* Takes over a connection that the relay thread has made or accepted. Needs `sending`. */
void lb_direct_path_connected(lb_transport *transport, lb_peer *peer, int fd, bool initiated);
