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

bool lb_ipc_connection_has_room(const lb_ipc_connection *connection)
{
    return evbuffer_get_length(connection->stream->output) < OUTPUT_ROOM;
}

void lb_ipc_connection_push(lb_ipc_connection *connection, json_t *message)
{
    char *text = json_dumps(message, JSON_COMPACT);
    evbuffer_add(connection->stream->output, text, strlen(text));
    evbuffer_add(connection->stream->output, "\n", 1);
    free(text);
    json_decref(message);
    lb_stream_flush(connection->stream);
}

void lb_ipc_connection_reply(lb_ipc_connection *connection, json_t *reply)
{
    if (reply)
        lb_ipc_connection_push(connection, reply);
    connection->waiting = false;
    lb_stream_wake(connection->stream, 0);
}

void lb_ipc_connection_refuse(lb_ipc_connection *connection, const lb_error *error)
{
    lb_ipc_connection_reply(connection, lb_reply_from_error(error));
}

/* The size of the first line with its newline, or 0 if that has not come yet. */
static size_t whole_line(lb_ipc_connection *connection)
{
    struct evbuffer *input = connection->stream->input;
    struct evbuffer_ptr start;
    evbuffer_ptr_set(input, &start, connection->searched, EVBUFFER_PTR_SET);
    ev_ssize_t newline = evbuffer_search(input, "\n", 1, &start).pos;
    connection->searched = newline < 0 ? evbuffer_get_length(input) : 0;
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

static void take_request(lb_ipc_connection *connection, size_t size)
{
    lb_error error;
    json_t *request = parse(connection->stream->input, size, &error);
    connection->waiting = true;
    if (request)
        connection->handlers->request(connection->context, request);
    else
        lb_ipc_connection_refuse(connection, &error);
    json_decref(request);
}

/* Takes one line. A line without its newline counts too if it is over the limit, or if the client
 * has stopped sending. False if there is none. */
static bool take_line(lb_ipc_connection *connection)
{
    size_t size = whole_line(connection);
    bool whole = size > 0;
    if (!whole && (connection->searched > LB_IPC_CONNECTION_MAX_LINE || connection->stream->ended))
        size = connection->searched;
    if (size == 0)
        return false;
    if (connection->skipping)
        lb_stream_wake(connection->stream, 0);
    else
        take_request(connection, size);
    evbuffer_drain(connection->stream->input, size);
    connection->searched = 0;
    connection->skipping = !whole;
    lb_stream_flush(connection->stream);
    return true;
}

/* Serves one line at each call, so that other connections are not starved. A client that has only
 * stopped sending still gets its replies. */
static void serve(void *context)
{
    lb_ipc_connection *connection = context;
    const lb_stream *stream = connection->stream;
    if (stream->broken) {
        connection->handlers->finished(connection->context);
        return;
    }
    bool has_room = lb_ipc_connection_has_room(connection);
    if (connection->waiting || (!has_room && !connection->handlers->always_reads))
        return;
    if (has_room && connection->handlers->idle)
        connection->handlers->idle(connection->context);
    if (!take_line(connection) && stream->ended && evbuffer_get_length(stream->output) == 0)
        connection->handlers->finished(connection->context);
}

lb_ipc_connection *lb_ipc_connection_new(struct event_base *base, int fd,
                                         const lb_ipc_connection_handlers *handlers, void *context)
{
    lb_ipc_connection *connection = lb_malloc(sizeof *connection);
    *connection = (lb_ipc_connection){
        .stream = lb_stream_new(base, fd, LB_IPC_CONNECTION_MAX_LINE + 1, serve, connection),
        .handlers = handlers,
        .context = context};
    return connection;
}

void lb_ipc_connection_free(lb_ipc_connection *connection)
{
    lb_stream_free(connection->stream);
    free(connection);
}
