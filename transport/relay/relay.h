/* The protocol of routed frames, for one rank as origin, relay and destination. No I/O.
 *
 * A frame goes from hop to hop by each rank's table. Hops on the tree are reliable, but a
 * circuit can vanish with frames in it. These rules deliver every frame once and in order:
 *
 * - The origin keeps each frame until the destination has acknowledged it.
 * - Each rank remembers which origins' frames it has sent over each circuit. When it loses the
 *   circuit it tells those origins, and they send what may have been in it straight over the tree.
 * - The destination restores order by the routed sequence number, and drops duplicates.
 * - A rank that loses a circuit over which it has sent acknowledgements repeats the last one.
 * - A circuit that is about to go is drained. Once the neighbour has all that was sent over it,
 *   nothing can be lost with it, and it is forgotten.
 * - A circuit that only falls out of use loses nothing, so its connections stay.
 *
 * No timer causes a frame to be sent again, so congestion never adds traffic. */
#pragma once

#include <stdio.h>

#include "common/abi/routes.h"
#include "common/clock.h"
#include "transport/wire/frame_buffer.h"

/* How long a circuit that has failed is left alone, although the table still names it. Each
 * further failure doubles that, since a try holds frames up until it has failed too. */
#define LB_CIRCUIT_RETRY (5 * LB_SECOND)

typedef struct {
    uint32_t via;
    uint32_t local, remote; /* as in lb_route: both 0 on the tree */
} lb_hop;

static inline bool lb_same_hop(const lb_hop *a, const lb_hop *b)
{
    return a->via == b->via && a->local == b->local && a->remote == b->remote;
}

/* A destination's acknowledgement. Both counts are totals of frames' sizes, and wrap around. */
typedef struct {
    uint32_t rank;
    uint32_t arrived;
    uint32_t consumed;
    lb_time when;
} lb_relay_ack;

/* None of these may call back into the relay. */
typedef struct {
    void *context;
    void (*send)(void *context, const lb_hop *hop, const lb_frame *frame);
    void (*abandon)(void *context, const lb_hop *circuit); /* and whatever waits for it */
    void (*drain)(void *context, const lb_hop *circuit); /* answered by lb_relay_circuit_drained */
    void (*deliver)(void *context, lb_frame_buffer *buffer); /* in order, once; takes it over */
    void (*acknowledged)(void *context, const lb_relay_ack *ack);
} lb_relay_io;

typedef struct {
    uint64_t relayed_bytes; /* passed on for others */
    uint64_t resent_bytes;  /* of its own, after a circuit was lost */
} lb_relay_counters;

typedef struct lb_relay lb_relay;

lb_relay *lb_relay_new(uint32_t rank, uint32_t ranks, const lb_relay_io *io);
void lb_relay_free(lb_relay *relay);
lb_relay_counters lb_relay_count(const lb_relay *relay);

void lb_relay_set_routes(lb_relay *relay, const lb_route_table *table);
void lb_relay_circuit_failed(lb_relay *relay, const lb_hop *circuit, lb_time now);
void lb_relay_circuit_drained(lb_relay *relay, const lb_hop *circuit);

/* Whether anything is still on its way over the circuit with this address of its own. */
bool lb_relay_is_draining(const lb_relay *relay, uint32_t local);

/* Takes over a sealed data frame of this rank's. Routed sequence numbers count up from 0 for each
 * destination. An unordered frame just takes the tree. */
void lb_relay_originate(lb_relay *relay, lb_frame_buffer *buffer, lb_time now);

/* A frame from any neighbour. Fails if it is corrupt. */
bool lb_relay_receive(lb_relay *relay, const lb_frame *frame, lb_time now, lb_error *error);

/* The application has consumed this total of bytes from the origin, which is to be told. */
void lb_relay_consumed(lb_relay *relay, uint32_t origin, uint32_t total);

/* Sends the acknowledgements that are due. Call it after each batch of the calls above. */
void lb_relay_acknowledge(lb_relay *relay, lb_time now);

/* Writes a line for each thing that is outstanding. */
void lb_relay_describe(const lb_relay *relay, lb_time now, FILE *out);
