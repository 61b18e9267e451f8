/* The connections between this rank's relay thread and its neighbours'. Each carries frames one
 * way, on the tree or over a circuit, and is made when its first frame needs it. One thread
 * only.
 *
 * Incoming connections are always read, so no cycle of relays can block. The queues of outgoing
 * ones are bounded all the same, because every origin limits what it has in the network. */
#pragma once

#include <event2/event.h>

#include "transport/relay/relay.h"
#include "transport/tcp/egress.h"
#include "transport/wire/endpoint_address.h"

/* All are called from the loop, never from within the functions below. */
typedef struct {
    void *context;
    bool (*frame)(void *context, const lb_frame *frame, lb_error *error);
    void (*batch_over)(void *context);
    void (*corrupt)(void *context, uint32_t neighbour, const lb_error *error);
    void (*lost)(void *context, const lb_hop *hop, const lb_error *error); /* and its queue */
    void (*drained)(void *context, const lb_hop *hop);
} lb_neighbours_io;

typedef struct lb_neighbours lb_neighbours;

/* The addresses, by rank, are not copied. */
lb_neighbours *lb_neighbours_new(struct event_base *loop, const lb_endpoint_address *endpoints,
                                 uint32_t ranks, uint32_t rank, lb_egress *egress,
                                 const lb_neighbours_io *io);
void lb_neighbours_free(lb_neighbours *neighbours);

/* Opens the connection ahead of its first frame. */
void lb_neighbours_connect(lb_neighbours *neighbours, const lb_hop *hop);

/* Opens the connection if need be, and copies what cannot be written at once. */
void lb_neighbours_send(lb_neighbours *neighbours, const lb_hop *hop, const lb_frame *frame);
void lb_neighbours_abandon(lb_neighbours *neighbours, const lb_hop *hop);

/* Closes the connection once the neighbour has all that was sent on it. Send nothing more there. */
void lb_neighbours_drain(lb_neighbours *neighbours, const lb_hop *hop);

/* Takes over a neighbour's connection. */
void lb_neighbours_adopt(lb_neighbours *neighbours, int fd, uint32_t neighbour, bool over_circuit);

/* Writes a line for each connection that is being made, is full, or is in the middle of a frame. */
void lb_neighbours_describe(const lb_neighbours *neighbours, FILE *out);
