/* The server's side of a connection that carries the requests of channel.h, on a libevent loop.
 * Use a listener of loop.h to accept connections.
 *
 * It frames and parses the lines, refuses those that are not JSON or are too long, and hands
 * over one request at a time, so replies are always in order. A client that sends too much or
 * reads too little delays only itself. */
#pragma once

#include <event2/event.h>
#include <jansson.h>
#include <stdbool.h>

#include "common/error.h"

#define LB_IPC_CONNECTION_MAX_LINE ((size_t)1024 * 1024)

typedef struct lb_ipc_connection lb_ipc_connection;

/* All are called from the loop, never from within the functions below. */
typedef struct {
    /* No other request follows until this one has had its reply, now or later. */
    void (*request)(void *context, json_t *request);
    /* The connection has room for output and no open request, so this is a time to push. It may
     * be NULL. */
    void (*idle)(void *context);
    /* The client has gone, or has stopped sending and has had every reply. Free the connection. */
    void (*finished)(void *context);
    /* Requests are then taken even while the output is full. One end must, where both are servers,
     * and it has to bound its output itself. */
    bool always_reads;
} lb_ipc_connection_handlers;

lb_ipc_connection *lb_ipc_connection_new(struct event_base *base, int fd,
                                         const lb_ipc_connection_handlers *handlers, void *context);
void lb_ipc_connection_free(lb_ipc_connection *connection);

/* Both end the open request. The reply is released; for NULL, none is sent. */
void lb_ipc_connection_reply(lb_ipc_connection *connection, json_t *reply);
void lb_ipc_connection_refuse(lb_ipc_connection *connection, const lb_error *error);

/* Sends and releases a message that nobody asked for. Do so only while there is room. */
void lb_ipc_connection_push(lb_ipc_connection *connection, json_t *message);
bool lb_ipc_connection_has_room(const lb_ipc_connection *connection);
