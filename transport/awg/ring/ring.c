/* The ring's entry points: it dispatches the cells that arrive, cuts writes into cells, applies
 * cells to the memory when they are due, and keeps the one timer of all retries. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/memory.h"
#include "transport/awg/ring/ring_state.h"

#define MAX_CELLS_PER_WAKE 64
/* Retries that get no answer grow rarer, so that a ring that is cut costs next to nothing. */
#define RETRIES_PER_DOUBLING 4
#define MIN_RETRY_PAUSE LB_MICROSECOND
#define LONG_PAUSE (100 * LB_MILLISECOND) /* is not doubled */

lb_ring *lb_ring_new(const lb_ring_setup *setup)
{
    lb_ring *ring = lb_calloc(1, sizeof *ring);
    ring->setup = *setup;
    ring->retry_at = LB_NEVER;
    STAILQ_INIT(&ring->arriving);
    STAILQ_INIT(&ring->own);
    return ring;
}

void lb_ring_free(lb_ring *ring)
{
    lb_sequencing_forget_from(ring, 0);
    lb_cell_queue_clear(&ring->arriving);
    lb_cell_queue_clear(&ring->own);
    free(ring);
}

void lb_ring_receive(lb_ring *ring, const lb_cell *cell, lb_time now)
{
    if (cell->epoch != ring->tuning.epoch || cell->hops >= ring->tuning.count)
        return;
    if (cell->type == LB_CELL_GATHER || cell->type == LB_CELL_COMMIT) {
        lb_membership_receive(ring, cell, now);
    } else if (!ring->membership.committed) {
        return;
    } else if (lb_cell_is_numbered(cell)) {
        if (lb_sequencing_receive(ring, cell, now))
            lb_repair_send_check(ring, now);
    } else if (cell->type == LB_CELL_TOKEN) {
        lb_token_receive(ring, cell, now);
    } else if (cell->type == LB_CELL_CHECK) {
        lb_repair_receive_check(ring, cell, now);
    } else if (!lb_ring_is_back(ring, cell) && !lb_token_take_request(ring, cell)) {
        lb_line_send_untimed(ring, (lb_cell){.type = LB_CELL_TOKEN_REQUEST,
                                             .origin = cell->origin,
                                             .hops = cell->hops + 1});
    }
}

static void submit(lb_ring *ring, lb_cell cell, uint32_t port)
{
    cell.origin = (uint8_t)ring->setup.host;
    lb_queued_cell *entry = lb_cell_queue_append(&ring->own, &cell, port);
    ring->unsent = ring->unsent ? ring->unsent : entry;
    ring->backlog += LB_CELL_HEADER + (size_t)cell.size;
}

/* A cell is ready once its last byte has crossed the bus. */
size_t lb_ring_submit_write(lb_ring *ring, const lb_ring_write *write)
{
    const lb_awg *model = &ring->setup.model;
    lb_time begins = write->begins + (write->size ? model->access : 0);
    lb_time ready = begins;
    size_t count = 0;
    for (size_t at = 0; at < write->size; at += model->frame, count++) {
        size_t size = MIN(write->size - at, model->frame);
        ready = begins + lb_awg_time_at(model->write, at + size);
        submit(ring,
               (lb_cell){.type = LB_CELL_WRITE,
                         .address = write->offset + (uint32_t)at,
                         .payload = write->bytes + at,
                         .size = (uint16_t)size,
                         .due = ready},
               write->port);
    }
    if (write->signal)
        submit(ring,
               (lb_cell){.type = LB_CELL_SIGNAL,
                         .target = (uint8_t)write->signal->host,
                         .address = write->signal->port,
                         .payload = write->signal->value,
                         .size = LB_SIGNAL_SIZE,
                         .due = ready + model->access},
               write->port);
    return count + (write->signal != NULL);
}

size_t lb_ring_submit_claim(lb_ring *ring, lb_cell_type type, uint32_t port, const lb_claim *claim,
                            lb_time ready)
{
    _Static_assert(sizeof *claim <= LB_AWG_MIN_FRAME, "a claim is one cell");
    submit(ring,
           (lb_cell){.type = type,
                     .address = port,
                     .payload = (const uint8_t *)claim,
                     .size = sizeof *claim,
                     .due = ready},
           port);
    return 1;
}

size_t lb_ring_backlog(const lb_ring *ring)
{
    return ring->backlog;
}

static void apply_claim(lb_ring *ring, const lb_cell *cell)
{
    lb_claim claim;
    memcpy(&claim, cell->payload, sizeof claim);
    lb_grant grant = (cell->type == LB_CELL_CLAIM ? lb_replica_claim : lb_replica_release)(
        ring->setup.replica, &claim, cell->origin, cell->address);
    ring->setup.io.granted(ring->setup.io.context, cell, &grant);
}

static bool is_signal_for(const lb_ring *ring, const lb_cell *cell)
{
    return cell->type == LB_CELL_SIGNAL && cell->target == ring->setup.host &&
           cell->size == LB_SIGNAL_SIZE;
}

static void apply(lb_ring *ring, const lb_cell *cell)
{
    if (cell->type == LB_CELL_WRITE) {
        lb_replica_write(ring->setup.replica, cell->address, cell->payload, cell->size);
    } else if (cell->type == LB_CELL_COPY && !ring->membership.history) {
        lb_replica_restore(ring->setup.replica, cell->address, cell->payload, cell->size);
    } else if (cell->type == LB_CELL_SETTLED) {
        lb_membership_settle(ring, cell);
    } else if (is_signal_for(ring, cell)) {
        lb_awg_signal signal = {.host = cell->origin, .port = cell->address, .hops = cell->hops};
        memcpy(signal.value, cell->payload, LB_SIGNAL_SIZE);
        ring->setup.io.signalled(ring->setup.io.context, &signal, cell->due);
    } else if ((cell->type == LB_CELL_CLAIM || cell->type == LB_CELL_RELEASE) &&
               cell->size == sizeof(lb_claim)) {
        apply_claim(ring, cell);
    }
}

/* Whether anyone here waits for it. The others are applied whenever the board next runs. */
static bool has_waiter(const lb_ring *ring, const lb_cell *cell)
{
    bool is_claim = cell->type == LB_CELL_CLAIM || cell->type == LB_CELL_RELEASE;
    return is_signal_for(ring, cell) || cell->type == LB_CELL_SETTLED ||
           (is_claim && cell->origin == ring->setup.host);
}

void lb_ring_apply(lb_ring *ring, lb_time now)
{
    while (lb_ring_next_due(ring) <= now) {
        apply(ring, STAILQ_FIRST(&ring->arriving)->cell);
        lb_cell_queue_drop_first(&ring->arriving);
    }
}

static lb_time next_due_with_waiter(const lb_ring *ring)
{
    lb_time deadline = 0;
    int count = 0;
    const lb_queued_cell *item = NULL;
    STAILQ_FOREACH (item, &ring->arriving, next) {
        deadline = MAX(deadline, item->cell->due);
        if (has_waiter(ring, item->cell) || ++count == MAX_CELLS_PER_WAKE)
            return deadline;
    }
    return LB_NEVER;
}

lb_time lb_ring_next_due(const lb_ring *ring)
{
    return STAILQ_EMPTY(&ring->arriving) ? LB_NEVER : STAILQ_FIRST(&ring->arriving)->cell->due;
}

static bool needs_retries(const lb_ring *ring)
{
    return ring->membership.leading ||
           (ring->membership.committed &&
            (ring->have < ring->top || ring->stable < ring->own_top || ring->token.requested ||
             (ring->token.held && !lb_sequencing_has_room(ring))));
}

static lb_time retry_pause(const lb_ring *ring)
{
    const lb_awg *model = &ring->setup.model;
    lb_time pause = MAX(2 * lb_awg_lap(model, ring->tuning.count, model->frame), MIN_RETRY_PAUSE);
    for (unsigned i = 0; i < ring->retries / RETRIES_PER_DOUBLING && pause < LONG_PAUSE; i++)
        pause *= 2;
    return pause;
}

/* Retries are untimed cells, so one that was not needed changes no time in the model. */
static lb_time retry_if_due(lb_ring *ring, lb_time now)
{
    if (!needs_retries(ring)) {
        lb_ring_reset_retries(ring);
        return LB_NEVER;
    }
    if (now >= ring->retry_at) {
        if (ring->membership.leading)
            lb_membership_lead(ring);
        if (ring->membership.committed)
            lb_repair_send_check(ring, now);
        ring->retries++;
        ring->retry_at = LB_NEVER;
    }
    if (ring->retry_at == LB_NEVER)
        ring->retry_at = now + retry_pause(ring);
    return ring->retry_at;
}

lb_time lb_ring_advance(lb_ring *ring, lb_time now)
{
    lb_ring_apply(ring, now);
    lb_time copying = ring->membership.copying ? lb_membership_copy(ring, now) : LB_NEVER;
    bool may_send = ring->membership.committed && !ring->membership.copying;
    lb_time sending = may_send ? lb_token_advance(ring, now) : copying;
    lb_ring_apply(ring, now);
    lb_time applying = next_due_with_waiter(ring);
    lb_time retry = retry_if_due(ring, now);
    return MIN(MIN(sending, applying), retry);
}
