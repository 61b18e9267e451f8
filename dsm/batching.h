/* Messages wait here, and those for one rank leave together, as one message of the transport. */
#pragma once

#include "dsm/protocol.h"
#include "transport/transport.h"

typedef struct {
    lb_send send;
    size_t room;
    uint64_t last; /* address */
    uint8_t bytes[];
} lb_batch;

/* *batch may be NULL. */
void lb_batch_add(lb_batch **batch, lb_dsm_message message, size_t line_size);

/* Takes the next from a batch's bytes, over the one before and with its peer. False at the end, or
 * for nonsense. */
bool lb_batch_take(const uint8_t **at, const uint8_t *end, size_t line_size,
                   lb_dsm_message *message);

/* Takes the batch over. */
void lb_batch_send(lb_batch *batch, lb_transport *transport, lb_peer *peer);
