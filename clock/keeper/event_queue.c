#include "clock/keeper/event_queue.h"

#include <stdlib.h>

#include "common/memory.h"

static bool precedes(const lb_queued_event *one, const lb_queued_event *other)
{
    return one->time < other->time || (one->time == other->time && one->rank < other->rank);
}

static void put(lb_event_queue *event_queue, size_t position, lb_queued_event queued)
{
    event_queue->heap[position] = queued;
    queued.event->position = position;
}

/* Fills the hole at `position`, moving it up or down until the entry fits. */
static void sift(lb_event_queue *event_queue, size_t position, lb_queued_event queued)
{
    const lb_queued_event *heap = event_queue->heap;
    for (; position > 1 && precedes(&queued, &heap[position / 2]); position /= 2)
        put(event_queue, position, heap[position / 2]);
    for (size_t child = 0; (child = 2 * position) <= event_queue->count; position = child) {
        child += child < event_queue->count && precedes(&heap[child + 1], &heap[child]);
        if (!precedes(&heap[child], &queued))
            break;
        put(event_queue, position, heap[child]);
    }
    put(event_queue, position, queued);
}

void lb_event_queue_set(lb_event_queue *event_queue, lb_event *event, lb_time time)
{
    size_t position = event->position;
    if (time == LB_NEVER) {
        event->position = 0;
        if (position && position < event_queue->count--)
            sift(event_queue, position, event_queue->heap[event_queue->count + 1]);
        return;
    }
    if (!position)
        position = ++event_queue->count;
    if (position >= event_queue->room) {
        event_queue->room = 2 * position;
        event_queue->heap =
            lb_realloc(event_queue->heap, event_queue->room, sizeof *event_queue->heap);
    }
    sift(event_queue, position, (lb_queued_event){time, event->rank, event});
}

void lb_event_queue_clear(lb_event_queue *event_queue)
{
    free(event_queue->heap);
    *event_queue = (lb_event_queue){0};
}
