/* Messages between components: one JSON object a line, on a Unix stream socket. This is the
 * client's side, which blocks; server.h is the other.
 *
 * A request is {"op": NAME, ...}. A reply is {"ok": true, ...}, or {"ok": false, "error": TEXT,
 * "bad_input": BOOL}. One thread at a time may use a channel. */
#pragma once

#include <jansson.h>

#include "common/clock.h"
#include "common/error.h"

#define LB_CHANNEL_MAX_LINE (8 * 1024 * 1024)

typedef struct lb_channel lb_channel;

lb_channel *lb_channel_connect(const char *path, lb_error *error);
/* Takes over a connected socket. `name` stands for the other side in errors. */
lb_channel *lb_channel_adopt(int fd, const char *name);
void lb_channel_close(lb_channel *channel);
int lb_channel_fd(const lb_channel *channel);

/* Blocks until the whole message is written. */
bool lb_channel_send(lb_channel *channel, const json_t *message, lb_error *error);

/* Sets *message to the next one, which the caller owns, or to NULL once the deadline has passed.
 * A deadline of 0 only looks. Fails when the other side has gone or sent something else. */
bool lb_channel_receive(lb_channel *channel, lb_time deadline, json_t **message, lb_error *error);

/* Sends the request and releases it. Returns the reply if that is in time and says "ok". */
json_t *lb_channel_call(lb_channel *channel, json_t *request, lb_time deadline, lb_error *error);

/* An error as a reply, and back. lb_reply_ok fills the error when it returns false. */
json_t *lb_reply_from_error(const lb_error *error);
bool lb_reply_ok(const json_t *reply, lb_error *error);
