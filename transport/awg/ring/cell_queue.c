#include "transport/awg/ring/cell_queue.h"

#include <stdlib.h>

#include "common/memory.h"

lb_queued_cell *lb_cell_queue_append(lb_cell_queue *cells, const lb_cell *cell, uint32_t port)
{
    lb_queued_cell *entry = lb_malloc(sizeof *entry);
    *entry = (lb_queued_cell){.cell = lb_cell_copy(cell), .port = port};
    STAILQ_INSERT_TAIL(cells, entry, next);
    return entry;
}

void lb_cell_queue_drop_first(lb_cell_queue *cells)
{
    lb_queued_cell *first = STAILQ_FIRST(cells);
    STAILQ_REMOVE_HEAD(cells, next);
    free(first->cell);
    free(first);
}

void lb_cell_queue_clear(lb_cell_queue *cells)
{
    while (!STAILQ_EMPTY(cells))
        lb_cell_queue_drop_first(cells);
}
