/* Numbered cells: taking them in order, and learning that all boards have them.
 *
 * Only the token's holder gives out numbers, so they put all writes in one order. A board passes
 * each cell on at once, but queues it for its own memory only when it has all earlier ones. A
 * board that lacks an earlier one marks the cell. So a cell that has been round the ring
 * unmarked proves that all boards have every number up to its own, and those numbers are then
 * called stable.
 *
 * The log keeps the latest cells for repairs. No number is given out while the log holds only
 * unstable ones, so a cell that some board lacks is never overwritten. */
#include <stdlib.h>
#include <sys/param.h>

#include "transport/awg/ring/ring_state.h"

const lb_cell *lb_sequencing_logged(const lb_ring *ring, uint64_t number)
{
    const lb_cell *cell = ring->log[number % LB_CELL_LOG_SIZE];
    return cell && cell->sequence == number ? cell : NULL;
}

bool lb_sequencing_has_room(const lb_ring *ring)
{
    return ring->top - ring->stable < LB_CELL_LOG_SIZE;
}

void lb_sequencing_forget_from(lb_ring *ring, uint64_t number)
{
    for (size_t i = 0; i < LB_CELL_LOG_SIZE; i++) {
        if (ring->log[i] && ring->log[i]->sequence >= number) {
            free(ring->log[i]);
            ring->log[i] = NULL;
        }
    }
}

static void take_in(lb_ring *ring, const lb_cell *cell)
{
    if (cell->sequence - ring->have >= LB_CELL_LOG_SIZE ||
        lb_sequencing_logged(ring, cell->sequence))
        return;
    lb_cell **slot = &ring->log[cell->sequence % LB_CELL_LOG_SIZE];
    free(*slot);
    *slot = lb_cell_copy(cell);
    ring->top = MAX(ring->top, cell->sequence + 1);
    for (const lb_cell *next = NULL; (next = lb_sequencing_logged(ring, ring->have)); ring->have++)
        lb_cell_queue_append(&ring->arriving, next, 0);
}

void lb_sequencing_originate(lb_ring *ring, lb_cell *cell)
{
    lb_cell sent = *cell;
    sent.due = MAX(cell->due, ring->line_free);
    cell->sequence = sent.sequence = ring->top;
    take_in(ring, &sent);
    ring->own_top = ring->top = sent.sequence + 1;
    lb_line_send_timed(ring, sent);
}

void lb_sequencing_raise_stable(lb_ring *ring, uint64_t stable, lb_time when)
{
    stable = MIN(stable, ring->have);
    if (stable <= ring->stable)
        return;
    ring->stable = stable;
    if (!ring->token.requested)
        lb_ring_reset_retries(ring);
    for (const lb_queued_cell *first = NULL;
         (first = STAILQ_FIRST(&ring->own)) != ring->unsent && first->cell->sequence < stable;) {
        ring->setup.io.confirmed(ring->setup.io.context, first->port, when);
        ring->backlog -= LB_CELL_HEADER + (size_t)first->cell->size;
        lb_cell_queue_drop_first(&ring->own);
    }
}

bool lb_sequencing_receive(lb_ring *ring, const lb_cell *cell, lb_time now)
{
    bool finds_gap = cell->sequence > ring->top && !cell->marked;
    take_in(ring, cell);
    lb_cell onward = *cell;
    onward.marked |= ring->have <= cell->sequence;
    onward.hops++;
    bool back = lb_ring_is_back(ring, cell);
    if (back && !onward.marked)
        lb_sequencing_raise_stable(ring, cell->sequence + 1, cell->due);
    lb_sequencing_raise_stable(ring, cell->stable, now);
    if (!back)
        lb_line_send_timed(ring, onward);
    return finds_gap;
}
