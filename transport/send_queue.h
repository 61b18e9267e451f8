/* Each peer's queue of messages. The first message is given a path and cut into frames as fast
 * as that path takes them. The next one starts only when the first has left entirely, so the
 * frames of two messages never interleave. These functions need `sending`. */
#pragma once

#include "transport/shared_state.h"

/* Returns true if the message has left at once, and so is no longer in the queue. */
bool lb_send_queue_add(lb_transport *transport, lb_peer *peer, lb_send *send);

/* Sends what the paths now take. Messages that have left go to the transport's `done`. */
void lb_send_queue_resume(lb_transport *transport, lb_peer *peer);

/* For a path's `send_frame`: makes the first message's next frame, with a block of at most `limit`
 * bytes; only a plain one can exceed LB_MAX_BLOCK. A plain frame is valid until its message has
 * left, and any other until the next one is made for any peer. `wire_time` is the path's
 * nanoseconds a byte, which matters only if lb_send_queue_needs_rate says so. */
void lb_send_queue_next_frame(lb_transport *transport, lb_peer *peer, size_t limit,
                              double wire_time, lb_frame *frame);
bool lb_send_queue_needs_rate(const lb_transport *transport, const lb_peer *peer);

/* Whether that frame will be plain without the packer's being asked. */
bool lb_send_queue_skips_packer(const lb_transport *transport, const lb_peer *peer, size_t limit,
                                double wire_time);

/* The most bytes of the first message that are to share a packet on the tree. */
size_t lb_send_queue_piece_size(const lb_peer *peer);

/* The user waits, so the messages that it begins from now on belong to another step. */
void lb_send_queues_end_step(lb_transport *transport);

/* The transport closes, so the demand since its last report is due now. */
void lb_send_queues_report_all(lb_transport *transport);

bool lb_send_queue_is_blocked_on(const lb_peer *peer, const lb_path_ops *path);
