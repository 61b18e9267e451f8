#include "common/ipc/server.h"

#include <string.h>

#include "common/ipc/channel.h"
#include "common/ipc/loop.h"
#include "common/memory.h"

enum {
    OUTPUT_ROOM = 64 * 1024
};

struct lb_ipc_connection {
    lb_stream *stream;
    const lb_ipc_connection_handlers *handlers;
    void *context;
    bool waiting;    /* for a reply */
    bool skipping;   /* the rest of a line that is too long */
    size_t searched; /* this much of the input holds no newline */
};

bool lb_ipc_connection_has_room(const lb_ipc_connection *client)
{
    return evbuffer_get_length(client->stream->output) < OUTPUT_ROOM;
}

void lb_ipc_connection_push(lb_ipc_connection *client, json_t *message)
{
    char *text = json_dumps(message, JSON_COMPACT);
    evbuffer_add(client->stream->output, text, strlen(text));
    evbuffer_add(client->stream->output, "\n", 1);
    free(text);
    json_decref(message);
    lb_stream_flush(client->stream);
}

void lb_ipc_connection_reply(lb_ipc_connection *client, json_t *reply)
{
    if (reply)
        lb_ipc_connection_push(client, reply);
    client->waiting = false;
    lb_stream_wake(client->stream, 0);
}

void lb_ipc_connection_refuse(lb_ipc_connection *client, const lb_error *error)
{
    lb_ipc_connection_reply(client, lb_reply_from_error(error));
}

/* The size of the first line with its newline, or 0 if that has not come yet. */
static size_t whole_line(lb_ipc_connection *client)
{
    struct evbuffer *input = client->stream->input;
    struct evbuffer_ptr start;
    evbuffer_ptr_set(input, &start, client->searched, EVBUFFER_PTR_SET);
    ev_ssize_t newline = evbuffer_search(input, "\n", 1, &start).pos;
    client->searched = newline < 0 ? evbuffer_get_length(input) : 0;
    return (size_t)(newline + 1);
}

static json_t *parse(struct evbuffer *input, size_t size, lb_error *error)
{
    if (size > LB_IPC_CONNECTION_MAX_LINE) {
        lb_bad_input(error, "a request has at most %zu bytes", LB_IPC_CONNECTION_MAX_LINE);
        return NULL;
    }
    json_error_t fault;
    const char *line = (const char *)evbuffer_pullup(input, (ev_ssize_t)size);
    json_t *request = json_loadb(line, size, JSON_REJECT_DUPLICATES, &fault);
    if (!request)
        lb_bad_input(error, "the request is not valid JSON at byte %d; send one object a line",
                     fault.position);
    return request;
}

static void take_request(lb_ipc_connection *client, size_t size)
{
    lb_error error;
    json_t *request = parse(client->stream->input, size, &error);
    client->waiting = true;
    if (request)
        client->handlers->request(client->context, request);
    else
        lb_ipc_connection_refuse(client, &error);
    json_decref(request);
}

/* Takes a line, or what there will ever be room or input for of one. False if there is none. */
static bool take_line(lb_ipc_connection *client)
{
    size_t size = whole_line(client);
    bool whole = size > 0;
    if (!whole && (client->searched > LB_IPC_CONNECTION_MAX_LINE || client->stream->ended))
        size = client->searched;
    if (size == 0)
        return false;
    if (client->skipping)
        lb_stream_wake(client->stream, 0);
    else
        take_request(client, size);
    evbuffer_drain(client->stream->input, size);
    client->searched = 0;
    client->skipping = !whole;
    lb_stream_flush(client->stream);
    return true;
}

/* One line a turn, so that others get theirs. A client that has only stopped sending still gets
 * its replies. */
static void serve(void *context)
{
    lb_ipc_connection *client = context;
    const lb_stream *stream = client->stream;
    if (stream->broken) {
        client->handlers->finished(client->context);
        return;
    }
    if (client->waiting || !lb_ipc_connection_has_room(client))
        return;
    client->handlers->idle(client->context);
    if (!take_line(client) && stream->ended && evbuffer_get_length(stream->output) == 0)
        client->handlers->finished(client->context);
}

lb_ipc_connection *lb_ipc_connection_new(struct event_base *base, int fd,
                                         const lb_ipc_connection_handlers *handlers, void *context)
{
    lb_ipc_connection *client = lb_malloc(sizeof *client);
    *client = (lb_ipc_connection){
        .stream = lb_stream_new(base, fd, LB_IPC_CONNECTION_MAX_LINE + 1, serve, client),
        .handlers = handlers,
        .context = context};
    return client;
}

void lb_ipc_connection_free(lb_ipc_connection *client)
{
    lb_stream_free(client->stream);
    free(client);
}
