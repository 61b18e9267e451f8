/* Lanes: the one-way connections between ranks' relay threads. One thread only.
 *
 * Incoming lanes are always read, so no cycle of relays can block. The queues of outgoing ones are
 * bounded all the same, because every origin limits what it has in the network. */
#pragma once

#include <event2/event.h>

#include "transport/wire/endpoint_address.h"
#include "transport/relay/relay.h"

/* All are called from the loop, never from within the functions below. */
typedef struct {
    void *context;
    bool (*frame)(void *context, const lb_frame *frame, lb_error *error);
    void (*batch_over)(void *context);
    void (*corrupt)(void *context, uint32_t neighbour, const lb_error *error);
    void (*lost)(void *context, const lb_hop *hop, const lb_error *error); /* with its queue */
} lb_lanes_io;

typedef struct lb_lanes lb_lanes;

/* The cards, by rank, must outlive the lanes. */
lb_lanes *lb_lanes_new(struct event_base *loop, const lb_card *cards, uint32_t ranks, uint32_t rank,
                       const lb_lanes_io *io);
void lb_lanes_free(lb_lanes *lanes);

/* Opens the lane if need be, and copies what cannot be written at once. */
void lb_lanes_send(lb_lanes *lanes, const lb_hop *hop, const lb_frame *frame);
void lb_lanes_abandon(lb_lanes *lanes, const lb_hop *hop);

/* Takes over a neighbour's connection. */
void lb_lanes_adopt(lb_lanes *lanes, int fd, uint32_t neighbour);
