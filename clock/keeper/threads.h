/* Between the threads' slots and the scheduler. */
#pragma once

#include <stdio.h>

#include "clock/keeper/parts.h"
#include "clock/keeper/thread_scheduler.h"

typedef struct lb_threads lb_threads;

typedef enum {
    LB_THREAD_DESCRIPTOR_READY,
    LB_THREAD_SIGNALLED,
    LB_THREAD_EXITED,
} lb_thread_event;

/* The way to the recorder and to TCP's timers, which may be on another machine. */
typedef struct {
    void *context;
    /* A turn begins. It answers the query unless that is NULL, and returns the activity. */
    lb_activity_id (*turn)(void *context, lb_recorded_thread *thread, const lb_recorded_turn *turn,
                           lb_tcp_query *query, uid_t member);
    void (*note)(void *context, lb_recorded_thread *thread, lb_thread_event event);
} lb_threads_io;

/* NULL if the watchdog cannot be started. */
lb_threads *lb_threads_new(lb_keeper *keeper, const lb_threads_io *io);

/* Follows the threads of a member's new part too. */
void lb_threads_add_part(lb_threads *threads, lb_part *part);

lb_task_scheduler *lb_threads_scheduler(const lb_threads *threads);

/* Reads the slots that call for attention, and returns whether there were any. */
bool lb_threads_attend(lb_threads *threads);
bool lb_threads_call(const lb_threads *threads);

/* For a tag in the part's epoll set that is a slot's number. */
void lb_threads_descriptor_ready(const lb_part *part, uint32_t slot);

/* The real time until which a daemon holds the clock; not set if none does. */
lb_real_time lb_threads_held_until(lb_threads *threads);

/* Writes a line for each thread, by host, that says what it does or waits for. */
void lb_threads_describe(const lb_threads *threads, FILE *out);

uint64_t lb_threads_turns(const lb_threads *threads);
