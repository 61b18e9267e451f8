/* Accepts connections, and hands on those that prove to belong to the job. One thread only. */
#pragma once

#include <event2/event.h>

#include "transport/wire/handshake.h"

typedef struct {
    void *context;
    void (*accepted)(void *context, int fd, lb_name client, lb_purpose purpose); /* takes the fd */
    void (*failed)(void *context, const lb_error *error);
} lb_listener_io;

typedef struct lb_listener lb_listener;

/* The address and the listening socket stay the caller's, and must outlive the listener. */
lb_listener *lb_listener_new(struct event_base *loop, int fd, const lb_endpoint_address *own,
                             uint32_t ranks, const lb_listener_io *io);

/* The IP precedence of the handshakes from now on. A socket that is handed on has 0. */
void lb_listener_set_precedence(lb_listener *listener, uint8_t precedence);

void lb_listener_free(lb_listener *listener);
