/* What the daemons add to libevent: timers that take an lb_time, listeners that survive a
 * shortage of descriptors, and buffered streams. */
#pragma once

#include <event2/buffer.h>
#include <event2/event.h>
#include <stdbool.h>

#include "common/clock.h"
#include "common/error.h"

/* libevent's own timers count in microseconds, and this one in nanoseconds. */
struct event *lb_exact_timer_new(struct event_base *base, event_callback_fn due, void *context,
                                 lb_error *error);
void lb_exact_timer_free(struct event *timer);

/* Has the timer's callback run at the deadline: soon for one that has passed, not for LB_NEVER. */
void lb_timer_set(struct event *timer, lb_time deadline);

typedef struct lb_ipc_listener lb_ipc_listener;

/* Takes over a listening socket, and hands each connection to `accepted`. */
lb_ipc_listener *lb_ipc_listener_new(struct event_base *base, int fd,
                                     void (*accepted)(void *, int fd), void *context);
void lb_ipc_listener_free(lb_ipc_listener *listener);

/* A buffered socket. Unlike a bufferevent it writes as soon as it is flushed, so that the caller
 * decides the order of writes to different sockets. */
typedef struct {
    struct evbuffer *input, *output;
    bool ended;  /* the other side will send no more */
    bool broken; /* a write has failed; further output is thrown away */

    size_t input_limit;
    struct event *readable, *writable, *timer;
    void (*serve)(void *);
    void *context;
} lb_stream;

/* Takes over the socket. `serve` runs from the loop after each read and delayed write, and when
 * woken; it may free the stream. Reading pauses while the input holds `input_limit` bytes. */
lb_stream *lb_stream_new(struct event_base *base, int fd, size_t input_limit, void (*serve)(void *),
                         void *context);
void lb_stream_free(lb_stream *stream);

/* Writes what the socket takes now, and the rest later. Call it after changing either buffer. */
void lb_stream_flush(lb_stream *stream);
void lb_stream_wake(lb_stream *stream, lb_time deadline);
