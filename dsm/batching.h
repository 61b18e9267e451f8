/* The protocol's messages are tiny, so those for one rank are collected in a batch, which leaves as
 * one message of the transport. */
#pragma once

#include "dsm/protocol.h"
#include "transport/transport.h"

typedef struct {
    lb_send send;
    size_t room;
    uint64_t last; /* the last message's address */
    uint8_t bytes[];
} lb_batch;

/* Makes a batch if *batch is NULL, and may move it. */
void lb_batch_add(lb_batch **batch, lb_dsm_message message, size_t line_size);

/* Decodes the next message of a batch. *message must hold the previous one, since an address may be
 * relative to it, and keeps its peer. Returns false at the end, and for invalid bytes. */
bool lb_batch_take(const uint8_t **at, const uint8_t *end, size_t line_size,
                   lb_dsm_message *message);

/* Takes the batch over. */
void lb_batch_send(lb_batch *batch, lb_transport *transport, lb_peer *peer);
