/* The line to the next board, and its model. A cell takes the line for its size over the rate,
 * one cell at a time, and then the flight time. Arrival times never decrease, so jitter cannot
 * reorder cells. */
#include <sys/param.h>

#include "transport/awg/ring/ring_state.h"

void lb_line_send_untimed(lb_ring *ring, lb_cell cell)
{
    cell.epoch = ring->tuning.epoch;
    cell.stable = ring->stable;
    ring->setup.io.send(ring->setup.io.context, &cell);
}

static lb_time jitter_of(lb_ring *ring)
{
    lb_time max = ring->setup.model.jitter;
    ring->random = ring->random * 6364136223846793005U + 1442695040888963407U;
    return (lb_time)((ring->random >> 16) % (uint64_t)(2 * max + 1)) - max;
}

/* The token cannot overtake a cell, so its next lap depends on when each later line is free. */
static void book_lines_ahead(lb_ring *ring, const lb_cell *cell, lb_time line)
{
    lb_time time = ring->line_free - line;
    for (uint32_t hop = 0; hop + cell->hops < ring->tuning.count; hop++) {
        ring->lines_ahead[hop] = MAX(time, ring->lines_ahead[hop]) + line;
        time = ring->lines_ahead[hop] + lb_awg_flight_time(&ring->setup.model);
    }
}

/* The token has no jitter of its own, since most of its hops are only calculated. */
lb_cell lb_line_send_timed(lb_ring *ring, lb_cell cell)
{
    const lb_awg *model = &ring->setup.model;
    lb_time line = lb_awg_line_time(model, cell.size);
    ring->line_free = MAX(cell.due, ring->line_free) + line;
    lb_time due = ring->line_free + lb_awg_flight_time(model);
    if (lb_cell_is_numbered(&cell)) {
        book_lines_ahead(ring, &cell, line);
        due += jitter_of(ring);
    }
    cell.due = ring->last_due = MAX(due, ring->last_due);
    lb_line_send_untimed(ring, cell);
    return cell;
}
