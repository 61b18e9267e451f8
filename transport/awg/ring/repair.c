/* Making up for lost cells. A board that finds a gap, or waits too long, sends a check round the
 * ring. Each board adds the numbers that it lacks, and the next board that has one in its log
 * sends that cell again. Every hop keeps its order, so a gap means a loss, and a check never
 * overtakes a cell that it asks about. */
#include <sys/param.h>

#include "transport/awg/ring/ring_state.h"
#include "transport/wire/bytes.h"

#define MAX_MISSING 64 /* numbers in one check */

typedef struct {
    uint8_t bytes[8 * MAX_MISSING];
    size_t size;
} numbers;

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

/* The last token that this board passed on may be what was lost, so it is repeated first. */
static void pass_check(lb_ring *ring, lb_cell check, numbers *missing, lb_time now)
{
    for (uint64_t number = ring->have; number < MIN(ring->top, ring->have + LB_CELL_LOG_SIZE);
         number++)
        if (!lb_sequencing_logged(ring, number))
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
        const lb_cell *kept = lb_sequencing_logged(ring, lb_get64(cell->payload + at));
        if (kept)
            send_again(ring, *kept, now);
        else
            add_number(&missing, lb_get64(cell->payload + at));
    }
    ring->top = MAX(ring->top, cell->sequence);
    lb_sequencing_raise_stable(ring, cell->stable, now);
    if (lb_ring_is_back(ring, cell)) {
        ring->retries = 0; /* The ring is whole, so the pause need not grow. */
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
