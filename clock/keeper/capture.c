#include "clock/keeper/capture.h"

#include <errno.h>
#include <event2/buffer.h>
#include <linux/if_packet.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/queue.h>
#include <sys/socket.h>

#include "common/descriptors.h"
#include "common/memory.h"

#define MAX_BACKLOG (256 * 1024 * 1024) /* A slow reader must not stop the clock. */
#define NO_LINK SIZE_MAX

typedef struct capture capture;

typedef struct {
    lb_watch socket;
    capture *capture;
} source;

/* One that has ended stays, since the epoll set may still name it, and is used again. */
struct capture {
    LIST_ENTRY(capture) next;
    lb_watch stream;
    lb_captures *all;
    source sources[2];
    size_t link;
    struct evbuffer *backlog;
    uint32_t missed;
    bool is_ending;
};

struct lb_captures {
    lb_keeper *keeper;
    lb_links *links;
    LIST_HEAD(, capture) list;
};

static void record(capture *to, const uint8_t *frame, size_t size)
{
    const lb_keeper *keeper = to->all->keeper;
    bool was_empty = evbuffer_get_length(to->backlog) == 0;
    if (size && evbuffer_get_length(to->backlog) > MAX_BACKLOG) {
        to->missed++;
        return;
    }
    lb_capture_record head = {keeper->now + keeper->page->offsets[CLOCK_REALTIME], (uint32_t)size,
                              to->missed};
    evbuffer_add(to->backlog, &head, sizeof head);
    evbuffer_add(to->backlog, frame, size);
    if (was_empty)
        evbuffer_write(to->backlog, to->stream.fd);
}

static void stop_recording(capture *one)
{
    size_t link = one->link;
    bool watched = false;
    one->link = NO_LINK;
    const capture *other = NULL;
    LIST_FOREACH (other, &one->all->list, next)
        watched |= other->link == link;
    if (link != NO_LINK)
        lb_links_watch(one->all->links, link, watched);
    lb_close(&one->sources[0].socket.fd);
    lb_close(&one->sources[1].socket.fd);
    one->is_ending = true;
    record(one, (const uint8_t *)"", 0);
}

static void on_stream(lb_watch *stream)
{
    capture *one = LB_CONTAINER(stream, capture, stream);
    char byte = 0;
    if (!one->is_ending && (recv(stream->fd, &byte, 1, MSG_DONTWAIT) >= 0 || errno != EAGAIN))
        stop_recording(one);
    errno = EAGAIN;
    while (evbuffer_get_length(one->backlog) > 0 && evbuffer_write(one->backlog, stream->fd) > 0)
        continue;
    if (one->is_ending && (evbuffer_get_length(one->backlog) == 0 || errno != EAGAIN)) {
        evbuffer_drain(one->backlog, SIZE_MAX);
        lb_close(&stream->fd);
    }
}

static void on_source(lb_watch *socket)
{
    static uint8_t frame[UINT16_MAX];
    capture *to = LB_CONTAINER(socket, source, socket)->capture;
    struct tpacket_stats counts = {0}; /* since they were last read */
    getsockopt(socket->fd, SOL_PACKET, PACKET_STATISTICS, &counts, &(socklen_t){sizeof counts});
    to->missed += counts.tp_drops;
    for (ssize_t size; (size = recv(socket->fd, frame, sizeof frame, MSG_DONTWAIT)) > 0;)
        record(to, frame, (size_t)size);
}

void lb_captures_add(lb_captures *captures, size_t link, const int *fds, size_t count)
{
    capture *one = NULL;
    LIST_FOREACH (one, &captures->list, next)
        if (one->stream.fd < 0)
            break;
    if (!one) {
        one = lb_calloc(1, sizeof *one);
        one->all = captures;
        one->backlog = evbuffer_new();
        LIST_INSERT_HEAD(&captures->list, one, next);
    }
    one->stream = (lb_watch){fds[0], on_stream};
    one->link = count == 1 ? link : NO_LINK;
    one->missed = 0;
    one->is_ending = false;
    lb_keeper_watch(captures->keeper, &one->stream, EPOLLIN | EPOLLOUT);
    for (size_t i = 0; i < LB_COUNT(one->sources); i++) {
        one->sources[i] = (source){{i + 1 < count ? fds[i + 1] : -1, on_source}, one};
        if (i + 1 < count)
            lb_keeper_watch(captures->keeper, &one->sources[i].socket, EPOLLIN);
    }
    if (count == 1)
        lb_links_watch(captures->links, link, true);
}

void lb_captures_observe(lb_captures *captures, uint32_t directed_link, const lb_packet *packet,
                         unsigned frame)
{
    lb_packet *whole = lb_packet_wire_frame(packet, frame);
    capture *one = NULL;
    LIST_FOREACH (one, &captures->list, next)
        if (one->link == directed_link / 2)
            record(one, whole->bytes, whole->size);
    lb_packet_release(whole);
}

lb_captures *lb_captures_new(lb_keeper *keeper, lb_links *links)
{
    lb_captures *captures = lb_malloc(sizeof *captures);
    *captures = (lb_captures){.keeper = keeper, .links = links};
    return captures;
}
