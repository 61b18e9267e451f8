#include "clock/sync/channel.h"

#include <assert.h>
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <stdnoreturn.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "common/log.h"
#include "common/memory.h"

#define READ_SIZE ((size_t)256 * 1024)

typedef struct {
    char *bytes;
    size_t start, end, room;
} buffer;

struct lb_sync_channel {
    lb_watch socket;
    lb_keeper *keeper;
    uint32_t machine;
    buffer input, output;
    uint64_t sent, received;
    struct {
        lb_sync_handler *call;
        void *context;
    } handlers[LB_SYNC_KINDS];
};

/* Returns where so many bytes can be added. */
static char *reserve(buffer *self, size_t size)
{
    size_t used = self->end - self->start;
    if (self->start > 0 && self->start >= used) {
        memmove(self->bytes, self->bytes + self->start, used);
        self->start = 0;
        self->end = used;
    }
    if (self->end + size > self->room) {
        self->room = 2 * (self->end + size);
        self->bytes = lb_realloc(self->bytes, self->room, 1);
    }
    return self->bytes + self->end;
}

/* A worker's cluster ends in good order when the lead closes the connection. */
static noreturn void lose(const lb_sync_channel *channel, int cause)
{
    const lb_machines *machines = &channel->keeper->machines;
    bool is_closed = cause == 0 || cause == ECONNRESET || cause == EPIPE;
    if (is_closed && machines->own != LB_LEAD)
        _Exit(0);
    lb_log("the machine %s is lost: %s", machines->items[channel->machine].name,
           is_closed ? "its part of the cluster has ended" : strerror(cause));
    _Exit(1);
}

void lb_sync_put(lb_sync_channel *channel, lb_sync_header header, const void *payload)
{
    if (channel->keeper->machines.own == LB_LEAD) {
        header.time = channel->keeper->now;
        channel->keeper->must_look = true;
    }
    char *place = reserve(&channel->output, sizeof header + header.size);
    memcpy(place, &header, sizeof header);
    if (header.size)
        memcpy(place + sizeof header, payload, header.size);
    channel->output.end += sizeof header + header.size;
    channel->sent++;
}

void lb_sync_flush(lb_sync_channel *channel)
{
    for (buffer *output = &channel->output; output->start < output->end;) {
        ssize_t size = send(channel->socket.fd, output->bytes + output->start,
                            output->end - output->start, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (size < 0 && errno == EAGAIN)
            return;
        if (size < 0)
            lose(channel, errno);
        output->start += (size_t)size;
    }
}

void lb_sync_send(lb_sync_channel *channel, lb_sync_header header, const void *payload)
{
    lb_sync_put(channel, header, payload);
    lb_sync_flush(channel);
}

static void dispatch(lb_sync_channel *channel)
{
    lb_keeper *keeper = channel->keeper;
    buffer *input = &channel->input;
    for (lb_sync_header header; input->end - input->start >= sizeof header;) {
        const char *message = input->bytes + input->start;
        memcpy(&header, message, sizeof header);
        if (input->end - input->start - sizeof header < header.size)
            return;
        if (header.kind >= LB_SYNC_KINDS || !channel->handlers[header.kind].call)
            lose(channel, EBADMSG);
        input->start += sizeof header + header.size;
        channel->received++;
        if (keeper->machines.own != LB_LEAD)
            keeper->now = header.time;
        channel->handlers[header.kind].call(channel->handlers[header.kind].context, header,
                                            message + sizeof header);
    }
}

static void on_ready(lb_watch *socket)
{
    lb_sync_channel *channel = LB_CONTAINER(socket, lb_sync_channel, socket);
    for (;;) {
        ssize_t size =
            recv(socket->fd, reserve(&channel->input, READ_SIZE), READ_SIZE, MSG_DONTWAIT);
        if (size < 0 && errno == EAGAIN)
            break;
        if (size <= 0)
            lose(channel, size ? errno : 0);
        channel->input.end += (size_t)size;
        dispatch(channel);
    }
    lb_sync_flush(channel);
}

void lb_sync_await(lb_sync_channel *channel, const bool *is_done)
{
    for (lb_sync_flush(channel); !*is_done; on_ready(&channel->socket)) {
        bool has_output = channel->output.start < channel->output.end;
        poll(&(struct pollfd){channel->socket.fd, POLLIN | (has_output ? POLLOUT : 0), 0}, 1, -1);
    }
}

void lb_sync_unpack(lb_sync_header header, const void *payload, void *to, size_t size)
{
    assert(header.size == size);
    memcpy(to, payload, size);
}

uint64_t lb_sync_sent(const lb_sync_channel *channel)
{
    return channel->sent;
}

uint64_t lb_sync_received(const lb_sync_channel *channel)
{
    return channel->received;
}

void lb_sync_handle(lb_sync_channel *channel, lb_sync_kind kind, lb_sync_handler *handler,
                    void *context)
{
    channel->handlers[kind].call = handler;
    channel->handlers[kind].context = context;
}

lb_sync_channel *lb_sync_channel_new(lb_keeper *keeper, int socket, uint32_t machine)
{
    lb_sync_channel *channel = lb_malloc(sizeof *channel);
    *channel =
        (lb_sync_channel){.socket = {socket, on_ready}, .keeper = keeper, .machine = machine};
    lb_keeper_watch(keeper, &channel->socket, EPOLLIN | EPOLLOUT);
    return channel;
}
