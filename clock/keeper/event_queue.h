/* The one queue of future events, as a binary heap.
 *
 * Events are ordered by time, and at one instant by rank. A rank says what the event is about and
 * never when it was queued, so the order is the same in every run. */
#pragma once

#include <stddef.h>

#include "common/clock.h"

/* At one instant frames move first, then hosts act, and the head node's daemons act last. */
typedef enum {
    LB_EVENT_ARRIVAL,
    LB_EVENT_RETRANSMISSION,
    LB_EVENT_TRANSMISSION,
    LB_EVENT_HELD_SEND,
    LB_EVENT_BACKGROUND,
    LB_EVENT_HOST,
    LB_EVENT_HEAD,
} lb_event_class;

/* It is embedded in what it is about. It stays queued when it happens, so `happen` sets it anew. */
typedef struct lb_event {
    uint64_t rank;
    size_t position; /* in the heap, from 1; 0 while it is not queued */
    void (*happen)(struct lb_event *event, lb_time now);
} lb_event;

typedef struct {
    lb_time time;
    uint64_t rank;
    lb_event *event;
} lb_queued_event;

typedef struct {
    lb_queued_event *heap;
    size_t count, room;
} lb_event_queue;

#define LB_CONTAINER(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

static inline uint64_t lb_event_rank(lb_event_class class, uint32_t major, uint32_t minor)
{
    return (uint64_t) class << 56 | (uint64_t)major << 32 | minor;
}

static inline lb_event_class lb_event_class_of(uint64_t rank)
{
    return (lb_event_class)(rank >> 56);
}

/* Queues or moves the event. LB_NEVER takes it out. */
void lb_event_queue_set(lb_event_queue *event_queue, lb_event *event, lb_time time);

static inline lb_time lb_event_queue_time_of(const lb_event_queue *event_queue,
                                             const lb_event *event)
{
    return event->position ? event_queue->heap[event->position].time : LB_NEVER;
}

/* Its time is LB_NEVER if there is none. */
static inline lb_queued_event lb_event_queue_first(const lb_event_queue *event_queue)
{
    return event_queue->count ? event_queue->heap[1] : (lb_queued_event){.time = LB_NEVER};
}

void lb_event_queue_clear(lb_event_queue *event_queue);
