/* One board's part in the ring protocol: the token, the sequencing of writes, the repair of
 * losses, and membership when the lasers are tuned. It does no I/O, and is handed the emulated
 * time.
 *
 * Cells pass between boards in no time, and carry the time at which the model has them arrive. A
 * board applies none before then, so the times that programs see are exactly the model's. */
#pragma once

#include <stdio.h>

#include "transport/awg/ring/cell.h"
#include "transport/awg/ring/replica.h"

#define LB_SIGNAL_SIZE 32

typedef struct {
    uint32_t host, port; /* of the target; on arrival, the host is the sender */
    uint32_t hops;       /* on arrival: boards that have passed it on since it was last sent */
    uint8_t value[LB_SIGNAL_SIZE];
} lb_awg_signal;

/* The ring that a board is in, in order from its leader. It is empty for one that is tuned out. */
typedef struct {
    uint64_t epoch; /* greater than any before */
    uint32_t count;
    uint8_t hosts[LB_AWG_MAX_HOSTS];
} lb_tuning;

typedef struct {
    uint64_t settled; /* the last epoch in which the ring became whole */
    uint64_t present; /* hosts whose copies follow this one, itself included, as bits */
    /* The last epoch in which cells between this board and a host may have been lost for good. */
    uint64_t lost_at[LB_AWG_MAX_HOSTS];
} lb_ring_view;

/* None of these may call back into the ring. */
typedef struct {
    void *context;
    void (*send)(void *context, const lb_cell *cell); /* to the next board */
    void (*signalled)(void *context, const lb_awg_signal *signal, lb_time when);
    /* A claim or release has been applied, whichever host it came from. */
    void (*granted)(void *context, const lb_cell *cell, const lb_grant *grant);
    /* A cell that was submitted has reached all boards. */
    void (*confirmed)(void *context, uint32_t port, lb_time when);
    void (*changed)(void *context, const lb_ring_view *view); /* before the memory shows it */
} lb_ring_io;

typedef struct {
    lb_awg model;
    uint32_t host;
    lb_replica *replica;
    uint64_t seed; /* of the jitter */
    lb_ring_io io;
} lb_ring_setup;

typedef struct lb_ring lb_ring;

lb_ring *lb_ring_new(const lb_ring_setup *setup);
void lb_ring_free(lb_ring *ring);

void lb_ring_tune(lb_ring *ring, const lb_tuning *tuning);

/* A cell from the board before. Anything that does not fit is dropped. */
void lb_ring_receive(lb_ring *ring, const lb_cell *cell, lb_time now);

/* Does what is due, and returns when to call it again. Call it after any other function. */
lb_time lb_ring_advance(lb_ring *ring, lb_time now);

/* Applies the cells that are due. Call it before the memory is read, since lb_ring_advance does not
 * ask to be called for each write. */
void lb_ring_apply(lb_ring *ring, lb_time now);

/* The time of the first cell that has come but is not applied yet, or LB_NEVER. */
lb_time lb_ring_next_due(const lb_ring *ring);

typedef struct {
    uint32_t port;
    lb_time begins; /* to cross the host's bus */
    uint32_t offset;
    const uint8_t *bytes;
    size_t size;
    const lb_awg_signal *signal; /* to follow the bytes, or NULL */
} lb_ring_write;

/* Both return the number of cells, each of which is confirmed later, unless the board has to join
 * another ring's memory first. `type` is LB_CELL_CLAIM or LB_CELL_RELEASE. */
size_t lb_ring_submit_write(lb_ring *ring, const lb_ring_write *write);
size_t lb_ring_submit_claim(lb_ring *ring, lb_cell_type type, uint32_t port, const lb_claim *claim,
                            lb_time ready);

/* Bytes of submitted cells that are not confirmed yet. */
size_t lb_ring_backlog(const lb_ring *ring);

/* Writes lines with the ring's state, where the token is, and which cells are outstanding. */
void lb_ring_describe(const lb_ring *ring, FILE *out);
