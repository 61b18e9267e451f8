#include "common/ipc/server.h"

#include <string.h>

#include "common/ipc/channel.h"
#include "common/memory.h"
#include "common/ipc/loop.h"

enum {
    OUTPUT_ROOM = 64 * 1024
};

struct lb_client {
    lb_stream *stream;
    const lb_client_handlers *handlers;
    void *context;
    bool waiting;    /* for a reply */
    bool skipping;   /* the rest of a line that is too long */
    size_t searched; /* this much of the input holds no newline */
};

bool lb_client_has_room(const lb_client *client)
{
    return evbuffer_get_length(client->stream->output) < OUTPUT_ROOM;
}

void lb_client_push(lb_client *client, json_t *message)
{
    char *text = json_dumps(message, JSON_COMPACT);
    evbuffer_add(client->stream->output, text, strlen(text));
    evbuffer_add(client->stream->output, "\n", 1);
    free(text);
    json_decref(message);
    lb_stream_flush(client->stream);
}

void lb_client_reply(lb_client *client, json_t *reply)
{
    if (reply)
        lb_client_push(client, reply);
    client->waiting = false;
    lb_stream_wake(client->stream, 0);
}

void lb_client_refuse(lb_client *client, const lb_error *error)
{
    lb_client_reply(client, lb_reply_from_error(error));
}

/* The size of the first line with its newline, or 0 if that has not come yet. */
static size_t whole_line(lb_client *client)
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
    if (size > LB_CLIENT_MAX_LINE) {
        lb_refuse(error, "a request has at most %zu bytes", LB_CLIENT_MAX_LINE);
        return NULL;
    }
    json_error_t fault;
    const char *line = (const char *)evbuffer_pullup(input, (ev_ssize_t)size);
    json_t *request = json_loadb(line, size, JSON_REJECT_DUPLICATES, &fault);
    if (!request)
        lb_refuse(error, "the request is not valid JSON at byte %d; send one object a line",
                  fault.position);
    return request;
}

static void take_request(lb_client *client, size_t size)
{
    lb_error error;
    json_t *request = parse(client->stream->input, size, &error);
    client->waiting = true;
    if (request)
        client->handlers->request(client->context, request);
    else
        lb_client_refuse(client, &error);
    json_decref(request);
}

/* Takes a line, or what there will ever be room or input for of one. False if there is none. */
static bool take_line(lb_client *client)
{
    size_t size = whole_line(client);
    bool whole = size > 0;
    if (!whole && (client->searched > LB_CLIENT_MAX_LINE || client->stream->ended))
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
    lb_client *client = context;
    const lb_stream *stream = client->stream;
    if (stream->broken) {
        client->handlers->finished(client->context);
        return;
    }
    if (client->waiting || !lb_client_has_room(client))
        return;
    client->handlers->idle(client->context);
    if (!take_line(client) && stream->ended && evbuffer_get_length(stream->output) == 0)
        client->handlers->finished(client->context);
}

lb_client *lb_client_new(struct event_base *base, int fd, const lb_client_handlers *handlers,
                         void *context)
{
    lb_client *client = lb_malloc(sizeof *client);
    *client = (lb_client){.stream = lb_stream_new(base, fd, LB_CLIENT_MAX_LINE + 1, serve, client),
                          .handlers = handlers,
                          .context = context};
    return client;
}

void lb_client_free(lb_client *client)
{
    lb_stream_free(client->stream);
    free(client);
}
