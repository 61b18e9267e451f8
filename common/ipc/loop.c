#include "common/ipc/loop.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "common/log.h"
#include "common/memory.h"

struct lb_ipc_listener {
    struct event *readable, *retry;
    void (*accepted)(void *, int fd);
    void *context;
};

struct event *lb_exact_timer_new(struct event_base *base, event_callback_fn due, void *context,
                                 lb_error *error)
{
    int fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    if (fd < 0)
        lb_fail(error, "cannot make a timer: %s", strerror(errno));
    return fd < 0 ? NULL : event_new(base, fd, EV_READ, due, context);
}

void lb_exact_timer_free(struct event *timer)
{
    if (!timer)
        return;
    int fd = event_get_fd(timer);
    event_free(timer);
    close(fd);
}

void lb_timer_set(struct event *timer, lb_time deadline)
{
    if (deadline == LB_NEVER) {
        event_del(timer);
        /* A timer that stayed armed would still be due on the emulated clock. */
        if (event_get_fd(timer) >= 0)
            timerfd_settime(event_get_fd(timer), 0, &(struct itimerspec){0}, NULL);
        return;
    }
    if (event_get_fd(timer) >= 0) {
        struct itimerspec setting = {.it_value = lb_timespec_of(MAX(deadline, 1))};
        timerfd_settime(event_get_fd(timer), TFD_TIMER_ABSTIME, &setting, NULL);
        event_add(timer, NULL);
        return;
    }
    lb_time now = lb_now();
    lb_time microseconds = deadline <= now ? 0 : (deadline - now - 1) / LB_MICROSECOND + 1;
    event_add(timer, &(struct timeval){microseconds / 1000000, microseconds % 1000000});
}

static bool must_wait(void)
{
    return errno == EAGAIN || errno == EINTR;
}

static void on_connection(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    lb_ipc_listener *listener = context;
    int connection = accept4(fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (connection >= 0) {
        listener->accepted(listener->context, connection);
    } else if (!must_wait() && errno != ECONNABORTED) {
        /* Without descriptors the socket stays readable, and trying at once would spin. */
        lb_log("cannot accept a connection: %s; trying again in a second", strerror(errno));
        event_del(listener->readable);
        lb_timer_set(listener->retry, lb_now() + LB_SECOND);
    }
}

static void on_retry(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    lb_ipc_listener *listener = context;
    event_add(listener->readable, NULL);
}

lb_ipc_listener *lb_ipc_listener_new(struct event_base *base, int fd,
                                     void (*accepted)(void *, int fd), void *context)
{
    lb_ipc_listener *listener = lb_malloc(sizeof *listener);
    *listener = (lb_ipc_listener){
        .readable = event_new(base, fd, EV_READ | EV_PERSIST, on_connection, listener),
        .retry = evtimer_new(base, on_retry, listener),
        .accepted = accepted,
        .context = context};
    evutil_make_socket_nonblocking(fd);
    event_add(listener->readable, NULL);
    return listener;
}

void lb_ipc_listener_free(lb_ipc_listener *listener)
{
    int fd = event_get_fd(listener->readable);
    event_free(listener->readable);
    event_free(listener->retry);
    close(fd);
    free(listener);
}

static void on_stream_event(evutil_socket_t fd, short what, void *context)
{
    lb_stream *stream = context;
    if (what & EV_READ) {
        int size = evbuffer_read(stream->input, fd, -1);
        stream->ended = size == 0 || (size < 0 && !must_wait());
    }
    lb_stream_flush(stream);
    stream->serve(stream->context);
}

lb_stream *lb_stream_new(struct event_base *base, int fd, size_t input_limit, void (*serve)(void *),
                         void *context)
{
    lb_stream *stream = lb_malloc(sizeof *stream);
    *stream =
        (lb_stream){.input = evbuffer_new(),
                    .output = evbuffer_new(),
                    .input_limit = input_limit,
                    .readable = event_new(base, fd, EV_READ | EV_PERSIST, on_stream_event, stream),
                    .writable = event_new(base, fd, EV_WRITE, on_stream_event, stream),
                    .timer = evtimer_new(base, on_stream_event, stream),
                    .serve = serve,
                    .context = context};
    event_add(stream->readable, NULL);
    return stream;
}

void lb_stream_free(lb_stream *stream)
{
    int fd = event_get_fd(stream->readable);
    event_free(stream->readable);
    event_free(stream->writable);
    event_free(stream->timer);
    evbuffer_free(stream->input);
    evbuffer_free(stream->output);
    close(fd);
    free(stream);
}

void lb_stream_flush(lb_stream *stream)
{
    if (!stream->broken && evbuffer_get_length(stream->output) > 0)
        stream->broken =
            evbuffer_write(stream->output, event_get_fd(stream->writable)) < 0 && !must_wait();
    if (stream->broken)
        evbuffer_drain(stream->output, evbuffer_get_length(stream->output));
    if (evbuffer_get_length(stream->output) > 0)
        event_add(stream->writable, NULL);
    if (!stream->ended && evbuffer_get_length(stream->input) < stream->input_limit)
        event_add(stream->readable, NULL);
    else
        event_del(stream->readable);
}

void lb_stream_wake(lb_stream *stream, lb_time deadline)
{
    lb_timer_set(stream->timer, deadline);
}
