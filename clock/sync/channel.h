/* The connection between the lead's timekeeper and one worker's. It frames the messages of
 * protocol.h, and never waits to write. Either timekeeper ends when its connection does. */
#pragma once

#include <string.h>

#include "clock/keeper/keeper.h"
#include "clock/sync/protocol.h"

typedef struct lb_sync_channel lb_sync_channel;

/* The payload has no alignment, and lasts until the handler returns. */
typedef void lb_sync_handler(void *context, lb_sync_header header, const void *payload);

/* Takes over a connected socket to that machine. */
lb_sync_channel *lb_sync_channel_new(lb_keeper *keeper, int socket, uint32_t machine);

/* Each kind that can come needs a handler. */
void lb_sync_handle(lb_sync_channel *channel, lb_sync_kind kind, lb_sync_handler *handler,
                    void *context);

/* The message leaves with the next flush. The lead's gets the present time. */
void lb_sync_put(lb_sync_channel *channel, lb_sync_header header, const void *payload);
void lb_sync_flush(lb_sync_channel *channel);

/* Both of those. */
void lb_sync_send(lb_sync_channel *channel, lb_sync_header header, const void *payload);

/* Flushes, and handles messages until one has set *is_done. Not for a handler to call. */
void lb_sync_await(lb_sync_channel *channel, const bool *is_done);

/* The messages so far. */
uint64_t lb_sync_sent(const lb_sync_channel *channel);
uint64_t lb_sync_received(const lb_sync_channel *channel);

/* Copies a payload that has to be of this size. */
void lb_sync_unpack(lb_sync_header header, const void *payload, void *to, size_t size);
