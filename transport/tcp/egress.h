/* The order in which a rank's bytes leave its host for the tree, in a job that has circuits.
 *
 * Circuits relieve the uplinks, so the hosts' own links become the bottleneck, and relaying couples
 * ranks that the program does not. A send is complete once TCP has it, so a rank that is ahead can
 * begin its next step while its NIC still holds bytes that a slower rank is waiting for. If both
 * shared the link evenly, the slower rank would fall further behind at each step. So each frame has
 * an IP precedence, which the NIC honours. From the highest down:
 *
 * - handshakes, control frames and short messages;
 * - the rank's earliest step, together with the frames that it passes on for other ranks;
 * - its later steps, one after the other. A step with no routed message begins one level lower,
 *   because the frames that are passed on then belong to ranks that are at another step;
 * - bulk, which is any message so long that it would keep all the others waiting.
 *
 * A step is the messages that a rank begins between two waits. They are written in pieces, so that
 * they take short turns on the link and arrive together. */
#pragma once

#include <sys/types.h>

#include "common/clock.h"
#include "transport/wire/frame.h"

enum {
    LB_PRECEDENCE_BULK = 0, /* and everything, in a job without circuits */
    LB_PRECEDENCE_LAST_STEP = 1,
    LB_PRECEDENCE_FIRST_STEP = 6,
    LB_PRECEDENCE_CONTROL = 7,
};

/* Starts as {0}. The relay thread may set the rate and write. The rest needs `sending`. */
typedef struct {
    _Atomic double wire_time;   /* nanoseconds a byte; 0 while nothing is ordered */
    _Atomic lb_time busy_until; /* an estimate of when all but bulk will have left the NIC */
    _Atomic lb_time drained_at; /* and of when the steps so far will have */
    uint8_t precedence;         /* of the latest step */
    bool in_step;
    uint64_t step;         /* counts them, from 1 */
    uint64_t routed_steps; /* a bit for each that had a routed message, the latest lowest */
} lb_egress;

/* The rank's part of its host's link, in bytes a second; or 0 to order nothing. */
void lb_egress_set_rate(lb_egress *egress, uint64_t rate);

/* Starts as {0}. */
typedef struct {
    uint64_t step; /* the latest that had a message for this peer */
    uint8_t precedence;
} lb_egress_peer;

typedef struct {
    uint64_t size;
    bool continues; /* This is about a later part of the message. */
    bool is_routed;
} lb_egress_message;

/* Returns the precedence of a message's part. */
uint8_t lb_egress_admit(lb_egress *egress, lb_egress_peer *peer, lb_egress_message message,
                        lb_time now);
void lb_egress_end_step(lb_egress *egress);

/* The precedence with which a frame leaves this rank, be it its own or another's. */
uint8_t lb_egress_precedence_of(const lb_frame *frame);

/* That of a new connection, from its SYN until its handshake is over. */
uint8_t lb_egress_handshake_precedence(const lb_egress *egress);

/* The most bytes of such a message that are to share a packet; SIZE_MAX for any number. */
size_t lb_egress_piece_size(uint8_t precedence, uint64_t size);

/* So many of the frame's bytes have been given to the NIC. */
void lb_egress_wrote(lb_egress *egress, const lb_frame *frame, size_t bytes, lb_time now);

typedef struct {
    int fd;
    uint8_t *precedence; /* that the socket has now; 0 at first */
} lb_egress_socket;

/* Like lb_socket_write, for a socket on the tree. */
ssize_t lb_egress_write(lb_egress *egress, lb_egress_socket socket, const lb_frame *frame,
                        size_t skip, size_t piece_size);
