/* Messages between the command and a cluster's init: a JSON object with descriptors attached.
 *
 * One message is one packet on a SOCK_SEQPACKET socket, and the JSON travels in an attached memory
 * file. So a message of any size arrives whole or not at all, and init never waits for a client.
 * Requests and replies have the form that common/ipc/channel.h describes. */
#pragma once

#include <jansson.h>

#include "common/clock.h"
#include "common/error.h"

#define LB_FD_MESSAGE_MAX_FDS 250
#define LB_FD_MESSAGE_MAX_BYTES (64 * 1024 * 1024)

typedef struct {
    json_t *body;
    int fds[LB_FD_MESSAGE_MAX_FDS]; /* closed on exec; set one to -1 to keep it */
    size_t fd_count;
} lb_fd_message;

/* Releases the body, and does not block. */
bool lb_fd_message_send(int socket, json_t *body, const int *fds, size_t fd_count, lb_error *error);

/* Fails when the other side has gone, or the deadline passes. */
bool lb_fd_message_receive(int socket, lb_time deadline, lb_fd_message *message, lb_error *error);
void lb_fd_message_clear(lb_fd_message *message);

/* Sends the request and releases it. Returns the reply if it says "ok", and puts the reply's
 * descriptor, or -1, in *fd unless that is NULL. */
json_t *lb_fd_message_call(int socket, json_t *request, int *fd, lb_error *error);
