/* Divides the board's memory among the queues in which this rank sends.
 *
 * At the start the rank claims a small base region for each rank of its job, so that it can
 * always go on whatever others claim later. In the fixed layout that is all. Otherwise a queue
 * moves to a larger region of its own when its messages need more, and back to its base region
 * when its fair share shrinks. Once the transport runs, these functions need `sending`. */
#pragma once

#include "transport/shared_state.h"

bool lb_awg_queues_start(lb_transport *transport, lb_error *error);

/* Grows the peer's queue to suit messages of this size, if it may. With `full` it tries to double
 * the queue at least. Fails only for another job's peer that can get no queue at all. */
bool lb_awg_queue_fit(lb_transport *transport, lb_peer *peer, uint64_t whole_size, bool full);

/* Gives back the region that the queue has moved out of, once no frame is left in it. */
void lb_awg_queue_release_retired(lb_transport *transport, lb_peer *peer);
