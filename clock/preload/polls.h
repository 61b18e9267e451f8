/* poll, select and epoll_wait, and loops that poll without waiting. */
#pragma once

#include <sys/epoll.h>

#include "clock/preload/self.h"

/* `timeout` is NULL for none, and `mask` NULL to keep the signal mask. */
long lb_poll(struct pollfd *descriptors, size_t count, const struct timespec *timeout,
             const uint64_t *mask);
long lb_epoll_wait(int fd, struct epoll_event *events, int room, const struct timespec *timeout,
                   const uint64_t *mask);

/* A timeout in milliseconds as these take it, in *room. */
const struct timespec *lb_milliseconds(int timeout, struct timespec *room);

long lb_on_poll(const lb_call *call);
long lb_on_select(const lb_call *call);
long lb_on_epoll_wait(const lb_call *call);

/* A read or a write without waiting has found the descriptor not ready. */
void lb_note_not_ready(int fd, short events);

/* The thread has read or written, so what it last polled may have changed. */
void lb_note_activity(void);

/* As in common/abi/virtual_time.h. */
unsigned lb_activity(void);
void lb_await_polled(lb_time longest);
void lb_note_missed_poll(void);

void lb_polls_forget(void);
