/* One connection to the control socket: lines in, replies out, one request at a time.
 * A client that sends too much or reads too little only makes itself wait. */
#pragma once

#include <event2/event.h>
#include <jansson.h>
#include <stdbool.h>

#include "common/error.h"

#define LB_CLIENT_MAX_LINE ((size_t)1024 * 1024)

typedef struct lb_client lb_client;

/* All are called from the loop, never from within the functions below. */
typedef struct {
    /* No other request follows until this one has had its reply, now or later. */
    void (*request)(void *context, json_t *request);
    /* It has room for output, and awaits no reply. */
    void (*idle)(void *context);
    /* Nothing more can be done for it: free it. */
    void (*finished)(void *context);
} lb_client_handlers;

lb_client *lb_client_new(struct event_base *base, int fd, const lb_client_handlers *handlers,
                         void *context);
void lb_client_free(lb_client *client);

/* Both end the open request. The reply is released; for NULL, none is sent. */
void lb_client_reply(lb_client *client, json_t *reply);
void lb_client_refuse(lb_client *client, const lb_error *error);

/* Sends and releases a message that nobody asked for. Do so only while there is room. */
void lb_client_push(lb_client *client, json_t *message);
bool lb_client_has_room(const lb_client *client);
