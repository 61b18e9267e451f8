#include "transport/awg/path/ring_buffer.h"

#include <stdlib.h>
#include <sys/param.h>

#include "common/memory.h"

void lb_ring_buffer_init(lb_ring_buffer *queue)
{
    *queue = (lb_ring_buffer){0};
    STAILQ_INIT(&queue->frames);
}

static void drop_first(lb_ring_buffer *queue, lb_frame_queue *copies)
{
    lb_queued_frame *first = STAILQ_FIRST(&queue->frames);
    STAILQ_REMOVE_HEAD(&queue->frames, next);
    if (queue->retired_frames) {
        queue->retired_frames--;
    } else if ((queue->used -= first->size) > 0) {
        queue->tail = STAILQ_FIRST(&queue->frames)->offset - queue->region.offset;
    } else {
        queue->head = queue->tail = 0;
    }
    if (STAILQ_EMPTY(&queue->frames))
        queue->unrequested = 0;
    if (copies && first->copy)
        STAILQ_INSERT_TAIL(copies, first->copy, next);
    else
        free(first->copy);
    free(first);
}

void lb_ring_buffer_clear(lb_ring_buffer *queue, lb_frame_queue *copies)
{
    while (!STAILQ_EMPTY(&queue->frames))
        drop_first(queue, copies);
}

static uint32_t room_at_head(const lb_ring_buffer *queue)
{
    bool wrapped = queue->used > 0 && queue->head <= queue->tail;
    return (wrapped ? queue->tail : queue->region.size) - queue->head;
}

size_t lb_ring_buffer_room(const lb_ring_buffer *queue)
{
    return MAX(room_at_head(queue), queue->head > queue->tail ? queue->tail : 0);
}

uint32_t lb_ring_buffer_add(lb_ring_buffer *queue, uint32_t sequence, uint32_t size,
                            lb_frame_buffer *copy)
{
    uint32_t place = size <= room_at_head(queue) ? queue->head : 0;
    lb_queued_frame *frame = lb_malloc(sizeof *frame);
    *frame = (lb_queued_frame){
        .sequence = sequence, .offset = queue->region.offset + place, .size = size, .copy = copy};
    STAILQ_INSERT_TAIL(&queue->frames, frame, next);
    queue->head = place + size;
    queue->used += size;
    queue->unrequested += size;
    return frame->offset;
}

bool lb_ring_buffer_take_ack_request(lb_ring_buffer *queue, bool urgent)
{
    bool requests = urgent ? queue->unrequested > 0
                           : MIN(queue->unrequested, queue->used) >= queue->region.size / 4;
    queue->unrequested = requests ? 0 : queue->unrequested;
    return requests;
}

void lb_ring_buffer_consumed(lb_ring_buffer *queue, uint32_t sequence)
{
    while (!STAILQ_EMPTY(&queue->frames) &&
           lb_before(STAILQ_FIRST(&queue->frames)->sequence, sequence))
        drop_first(queue, NULL);
}

void lb_ring_buffer_move(lb_ring_buffer *queue, lb_region region)
{
    const lb_queued_frame *frame = NULL;
    STAILQ_FOREACH (frame, &queue->frames, next)
        queue->retired_frames++;
    queue->retired = queue->region;
    queue->region = region;
    queue->head = queue->tail = queue->used = 0;
}

lb_region lb_ring_buffer_take_retired(lb_ring_buffer *queue)
{
    lb_region retired = queue->retired_frames ? (lb_region){0} : queue->retired;
    if (retired.size)
        queue->retired = (lb_region){0};
    return retired;
}
