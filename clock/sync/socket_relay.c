#include "clock/sync/socket_relay.h"

#include <errno.h>
#include <event2/buffer.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "common/descriptors.h"
#include "common/memory.h"

typedef struct relay relay;

/* Each direction ends by itself. A stream is free once both have, and then the worker may use its
 * number again, since the lead has got the end and sends no more. */
typedef struct {
    lb_watch socket; /* -1 while it is free, or if the lead could not connect */
    lb_event retry;  /* of connecting, while the controller's backlog is full */
    relay *all;
    uint32_t number;
    struct evbuffer *output;
    bool reads, writes, is_shut;
} stream;

struct relay {
    lb_watch listener;          /* on a worker */
    struct sockaddr_un address; /* on the lead */
    lb_keeper *keeper;
    lb_sync_channel *channel;
    stream **streams; /* by number */
    size_t count;
};

static bool is_free(const stream *one)
{
    return !one->reads && !one->writes && evbuffer_get_length(one->output) == 0;
}

static void forward_input(stream *one)
{
    static char bytes[65536];
    while (one->reads) {
        ssize_t size = read(one->socket.fd, bytes, sizeof bytes);
        if (size < 0 && errno == EAGAIN)
            break;
        one->reads = size > 0;
        lb_sync_put(one->all->channel,
                    (lb_sync_header){0, LB_SYNC_STREAM, one->number, one->reads ? (size_t)size : 0},
                    bytes);
    }
    lb_sync_flush(one->all->channel);
}

static void write_output(stream *one)
{
    while (evbuffer_get_length(one->output) > 0) {
        if (evbuffer_write(one->output, one->socket.fd) >= 0)
            continue;
        if (errno == EAGAIN)
            return;
        evbuffer_drain(one->output, SIZE_MAX);
    }
    if (!one->writes && !one->is_shut) /* Each call would make the socket ready again. */
        shutdown(one->socket.fd, SHUT_WR);
    one->is_shut = !one->writes;
}

static void on_ready(lb_watch *socket)
{
    stream *one = LB_CONTAINER(socket, stream, socket);
    one->all->keeper->must_look = true;
    write_output(one);
    forward_input(one);
    if (is_free(one))
        lb_close(&socket->fd);
}

static stream *stream_of(relay *all, uint32_t number)
{
    for (; all->count <= number; all->count++) {
        all->streams = lb_grown(all->streams, all->count, sizeof(stream *));
        all->streams[all->count] = lb_malloc(sizeof(stream));
        *all->streams[all->count] = (stream){.socket = {-1, on_ready},
                                             .all = all,
                                             .number = (uint32_t)all->count,
                                             .output = evbuffer_new()};
    }
    return all->streams[number];
}

static void begin(stream *one, int socket)
{
    lb_close(&one->socket.fd);
    evbuffer_drain(one->output, SIZE_MAX);
    one->socket.fd = socket;
    one->reads = one->writes = true;
    one->is_shut = false;
    lb_keeper_watch(one->all->keeper, &one->socket, EPOLLIN | EPOLLOUT);
}

/* By a later instant, the controller has had its turn. */
static void connect_stream(lb_event *retry, lb_time now)
{
    stream *one = LB_CONTAINER(retry, stream, retry);
    relay *all = one->all;
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    bool has_failed = connect(fd, (const struct sockaddr *)&all->address, sizeof all->address) < 0;
    bool is_full = has_failed && errno == EAGAIN;
    if (has_failed)
        lb_close(&fd);
    lb_event_queue_set(&all->keeper->event_queue, retry, is_full ? now + LB_MICROSECOND : LB_NEVER);
    if (is_full)
        return;
    one->socket.fd = fd;
    lb_keeper_watch(all->keeper, &one->socket, EPOLLIN | EPOLLOUT);
    on_ready(&one->socket);
}

static void on_bytes(void *context, lb_sync_header header, const void *bytes)
{
    relay *all = context;
    stream *one = stream_of(all, header.subject);
    bool is_new = !one->writes;
    if (is_new) {
        begin(one, -1);
        one->retry =
            (lb_event){.rank = lb_event_rank(LB_EVENT_BACKGROUND, LB_MAX_HOSTS, one->number),
                       .happen = connect_stream};
    }
    one->writes = header.size > 0;
    evbuffer_add(one->output, bytes, header.size);
    if (is_new)
        connect_stream(&one->retry, all->keeper->now);
    else if (lb_event_queue_time_of(&all->keeper->event_queue, &one->retry) == LB_NEVER)
        on_ready(&one->socket);
}

static void on_connection(lb_watch *listener)
{
    relay *all = LB_CONTAINER(listener, relay, listener);
    for (int fd; (fd = accept4(listener->fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK)) >= 0;) {
        uint32_t number = 0;
        while (!is_free(stream_of(all, number)))
            number++;
        begin(all->streams[number], fd);
        all->keeper->must_look = true;
    }
}

static relay *new_relay(lb_keeper *keeper, lb_sync_channel *channel, int listener)
{
    relay *all = lb_malloc(sizeof *all);
    *all = (relay){{listener, on_connection}, {.sun_family = AF_UNIX}, keeper, channel, NULL, 0};
    lb_sync_handle(channel, LB_SYNC_STREAM, on_bytes, all);
    lb_keeper_watch(keeper, &all->listener, EPOLLIN);
    return all;
}

void lb_socket_relay_listen(lb_keeper *keeper, lb_sync_channel *channel, int listener)
{
    new_relay(keeper, channel, listener);
}

void lb_socket_relay_serve(lb_keeper *keeper, lb_sync_channel *channel, const char *path)
{
    struct sockaddr_un *address = &new_relay(keeper, channel, -1)->address;
    snprintf(address->sun_path, sizeof address->sun_path, "%s", path);
}
