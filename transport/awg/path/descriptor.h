/* The value of each signal that the AWG path sends. It may announce a frame, and it always
 * acknowledges what has been consumed in the other direction, so a pair that exchanges messages
 * needs no separate acknowledgements. These functions need `sending`. */
#pragma once

#include "transport/shared_state.h"

typedef struct {
    lb_name from;
    uint32_t reply_port;
    uint32_t to_job;
    uint32_t offset, size; /* of a frame, or both 0 */
    uint32_t consumed;     /* the next sequence number that its sender expects */
    uint32_t requests_ack; /* 1 for an acknowledgement once all frames so far are consumed */
} lb_awg_descriptor;
_Static_assert(sizeof(lb_awg_descriptor) == LB_SIGNAL_SIZE, "a descriptor is a signal's value");

/* Writes the frame's bytes, if any, and signals. The caller sets only `offset`, `size` and
 * `requests_ack`. A failure shows as a change of the ring, and is dealt with then. */
void lb_awg_descriptor_post(lb_transport *transport, const lb_peer *peer,
                            lb_awg_descriptor descriptor, const uint8_t *frame);

/* Asks the peer to acknowledge all frames in its queue, unless it has been asked already. */
void lb_awg_descriptor_request_ack(lb_transport *transport, lb_peer *peer);
