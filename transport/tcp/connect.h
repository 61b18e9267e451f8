/* Makes one connection to a peer, handshake included. Its addresses are tried in turn, but a silent
 * one does not hold up the next for long, and the first to answer wins. One thread only. */
#pragma once

#include <event2/event.h>

#include "transport/wire/handshake.h"

typedef struct {
    const lb_endpoint_address *own;
    const lb_endpoint_address *peer;
    lb_purpose purpose;
    uint32_t local, remote; /* for LB_FOR_CIRCUIT, its ends */
    uint8_t precedence;     /* of the handshake; the finished socket has 0 */
    void *context;
    /* Called once, from the loop, after the lb_connect is freed. With a socket, or -1 and why. */
    void (*done)(void *context, int fd, const lb_error *error);
} lb_connect_request;

typedef struct lb_connect lb_connect;

lb_connect *lb_connect_start(struct event_base *loop, const lb_connect_request *request);
void lb_connect_cancel(lb_connect *connection);
