/* A first-in, first-out queue of cells, which it owns. */
#pragma once

#include <sys/queue.h>

#include "transport/awg/ring/cell.h"

typedef struct lb_queued_cell {
    STAILQ_ENTRY(lb_queued_cell) next;
    lb_cell *cell;
    uint32_t port; /* that submitted it, if it is this board's own */
} lb_queued_cell;
typedef STAILQ_HEAD(lb_cell_queue, lb_queued_cell) lb_cell_queue;

/* Adds a copy of the cell, and returns its entry. */
lb_queued_cell *lb_cell_queue_append(lb_cell_queue *cells, const lb_cell *cell, uint32_t port);
void lb_cell_queue_drop_first(lb_cell_queue *cells);
void lb_cell_queue_clear(lb_cell_queue *cells);
