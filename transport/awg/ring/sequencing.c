/* Numbered cells: taking them in order, learning that all have them, and making up for lost ones.
 * Every hop keeps its order, so a gap means a loss, and a check never overtakes what it asks about.
 */
#include <stdlib.h>
#include <sys/param.h>

#include "transport/awg/ring/ring_state.h"
#include "transport/wire/bytes.h"

#define MAX_MISSING 64 /* numbers in one check */

typedef struct {
    uint8_t bytes[8 * MAX_MISSING];
    size_t size;
} numbers;

static const lb_cell *logged(const lb_ring *ring, uint64_t number)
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
    if (cell->sequence - ring->have >= LB_CELL_LOG_SIZE || logged(ring, cell->sequence))
        return;
    lb_cell **slot = &ring->log[cell->sequence % LB_CELL_LOG_SIZE];
    free(*slot);
    *slot = lb_cell_copy(cell);
    ring->top = MAX(ring->top, cell->sequence + 1);
    for (const lb_cell *next = NULL; (next = logged(ring, ring->have)); ring->have++)
        lb_cell_queue_append(&ring->arriving, (lb_queued_cell){.cell = lb_cell_copy(next)});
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

void lb_sequencing_receive(lb_ring *ring, const lb_cell *cell, lb_time now)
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
    if (finds_gap)
        lb_repair_send_check(ring, now);
}

static void add_number(numbers *list, uint64_t number)
{
    for (size_t at = 0; at < list->size; at += 8)
        if (lb_get64(list->bytes + at) == number)
            return;
    if (list->size < sizeof list->bytes) {
        lb_put64(list->bytes + list->size, number);
        list->size += 8;
    }
}

/* A token that was lost goes ahead of the check. */
static void pass_check(lb_ring *ring, lb_cell check, numbers *missing, lb_time now)
{
    for (uint64_t number = ring->have; number < MIN(ring->top, ring->have + LB_CELL_LOG_SIZE); number++)
        if (!logged(ring, number))
            add_number(missing, number);
    check.marked |= ring->have < check.sequence;
    check.payload = missing->bytes;
    check.size = (uint16_t)missing->size;
    lb_token_send_again(ring, now);
    lb_line_send_untimed(ring, check);
}

void lb_repair_send_check(lb_ring *ring, lb_time now)
{
    pass_check(ring,
               (lb_cell){.type = LB_CELL_CHECK,
                         .origin = (uint8_t)ring->setup.host,
                         .min_hops = ring->token.requested,
                         .sequence = ring->top},
               &(numbers){0}, now);
}

static void send_again(lb_ring *ring, lb_cell cell, lb_time now)
{
    cell.hops = 0;
    cell.marked = false;
    cell.due = now;
    lb_line_send_timed(ring, cell);
}

void lb_repair_receive_check(lb_ring *ring, const lb_cell *cell, lb_time now)
{
    numbers missing = {0};
    for (size_t at = 0; at + 8 <= cell->size; at += 8) {
        const lb_cell *kept = logged(ring, lb_get64(cell->payload + at));
        if (kept)
            send_again(ring, *kept, now);
        else
            add_number(&missing, lb_get64(cell->payload + at));
    }
    ring->top = MAX(ring->top, cell->sequence);
    lb_sequencing_raise_stable(ring, cell->stable, now);
    if (lb_ring_is_back(ring, cell)) {
        ring->retries = 0; /* the ring is there, so the next may follow as soon */
        if (!cell->marked)
            lb_sequencing_raise_stable(ring, cell->sequence, now);
        return;
    }
    lb_cell onward = *cell;
    onward.hops++;
    if (cell->min_hops && lb_token_take_request(ring, cell))
        onward.min_hops = 0;
    pass_check(ring, onward, &missing, now);
}
