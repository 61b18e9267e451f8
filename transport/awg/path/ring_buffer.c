#include "transport/awg/path/ring_buffer.h"

#include <stdlib.h>
#include <sys/param.h>

#include "common/memory.h"

void lb_ring_buffer_init(lb_ring_buffer *circle)
{
    *circle = (lb_ring_buffer){0};
    STAILQ_INIT(&circle->flights);
}

static void drop_first(lb_ring_buffer *circle, lb_frame_queue *copies)
{
    lb_queued_frame *first = STAILQ_FIRST(&circle->flights);
    STAILQ_REMOVE_HEAD(&circle->flights, next);
    if (circle->retired_frames) {
        circle->retired_frames--;
    } else if ((circle->used -= first->size) > 0) {
        circle->tail = STAILQ_FIRST(&circle->flights)->offset - circle->region.offset;
    } else {
        circle->head = circle->tail = 0;
    }
    if (STAILQ_EMPTY(&circle->flights))
        circle->unasked = 0;
    if (copies && first->copy)
        STAILQ_INSERT_TAIL(copies, first->copy, next);
    else
        free(first->copy);
    free(first);
}

void lb_ring_buffer_clear(lb_ring_buffer *circle, lb_frame_queue *copies)
{
    while (!STAILQ_EMPTY(&circle->flights))
        drop_first(circle, copies);
}

static uint32_t room_at_head(const lb_ring_buffer *circle)
{
    bool wrapped = circle->used > 0 && circle->head <= circle->tail;
    return (wrapped ? circle->tail : circle->region.size) - circle->head;
}

size_t lb_ring_buffer_room(const lb_ring_buffer *circle)
{
    return MAX(room_at_head(circle), circle->head > circle->tail ? circle->tail : 0);
}

uint32_t lb_ring_buffer_add(lb_ring_buffer *circle, uint32_t sequence, uint32_t size,
                            lb_frame_buffer *copy)
{
    uint32_t place = size <= room_at_head(circle) ? circle->head : 0;
    lb_queued_frame *flight = lb_malloc(sizeof *flight);
    *flight = (lb_queued_frame){
        .sequence = sequence, .offset = circle->region.offset + place, .size = size, .copy = copy};
    STAILQ_INSERT_TAIL(&circle->flights, flight, next);
    circle->head = place + size;
    circle->used += size;
    circle->unasked += size;
    return flight->offset;
}

bool lb_ring_buffer_asks(lb_ring_buffer *circle, bool urgent)
{
    bool asks = urgent ? circle->unasked > 0
                       : MIN(circle->unasked, circle->used) >= circle->region.size / 4;
    circle->unasked = asks ? 0 : circle->unasked;
    return asks;
}

void lb_ring_buffer_consumed(lb_ring_buffer *circle, uint32_t sequence)
{
    while (!STAILQ_EMPTY(&circle->flights) &&
           lb_before(STAILQ_FIRST(&circle->flights)->sequence, sequence))
        drop_first(circle, NULL);
}

void lb_ring_buffer_move(lb_ring_buffer *circle, lb_region region)
{
    const lb_queued_frame *flight = NULL;
    STAILQ_FOREACH (flight, &circle->flights, next)
        circle->retired_frames++;
    circle->retired = circle->region;
    circle->region = region;
    circle->head = circle->tail = circle->used = 0;
}

lb_region lb_ring_buffer_take_retired(lb_ring_buffer *circle)
{
    lb_region retired = circle->retired_frames ? (lb_region){0} : circle->retired;
    if (retired.size)
        circle->retired = (lb_region){0};
    return retired;
}
