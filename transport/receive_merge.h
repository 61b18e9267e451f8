/* Merges a peer's frames from all paths by their sequence numbers, and hands the messages to the
 * user.
 *
 * Each path holds its frames in order, so the next frame in sequence, if it has arrived at all,
 * is the first of some path. These functions need `progressing`, and `sending` must be free. */
#pragma once

#include "transport/shared_state.h"

/* A path calls this after receiving. It delivers until no path has the next frame. */
void lb_merge_paths(lb_transport *transport, lb_peer *peer);

/* For a path's `deliver_next`: delivers the next frame in sequence. False if it is corrupt. */
bool lb_merge_deliver(lb_transport *transport, lb_peer *peer, const lb_frame *frame);

/* For a path that keeps its frames in a queue: removes the first unless it is ahead of its turn. It
 * is dropped if it has been delivered before, since a resent frame may come by two paths. Returns
 * the frame's size, or 0 if none is removed. */
size_t lb_merge_take_first(lb_transport *transport, lb_peer *peer, lb_frame_queue *frames);
