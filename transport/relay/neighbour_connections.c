#include "transport/relay/neighbour_connections.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/memory.h"
#include "transport/tcp/connect.h"
#include "transport/tcp/sockets.h"

#define READS_PER_TURN 8

typedef struct outgoing {
    LIST_ENTRY(outgoing) next;
    lb_neighbours *lanes;
    lb_hop hop;
    lb_connect *dial; /* until it is connected; then the two events exist */
    struct event *writable;
    struct event *closed;
    lb_frame_queue queue;
    size_t written; /* of the first in the queue */
} outgoing;

typedef struct incoming {
    LIST_ENTRY(incoming) next;
    lb_neighbours *lanes;
    uint32_t neighbour;
    struct event *readable;
    lb_reader reader;
} incoming;

typedef LIST_HEAD(outgoing_list, outgoing) outgoing_list;

struct lb_neighbours {
    struct event_base *loop;
    const lb_endpoint_address *cards;
    uint32_t ranks, rank;
    lb_neighbours_io io;
    outgoing_list *outgoing; /* by neighbour */
    LIST_HEAD(, incoming) incoming;
};

static void close_outgoing(outgoing *lane)
{
    LIST_REMOVE(lane, next);
    if (lane->dial)
        lb_connect_cancel(lane->dial);
    if (lane->writable) {
        int fd = event_get_fd(lane->writable);
        event_free(lane->writable);
        event_free(lane->closed);
        close(fd);
    }
    lb_frame_queue_clear(&lane->queue);
    free(lane);
}

static void lose(outgoing *lane, const char *reason)
{
    lb_neighbours_io io = lane->lanes->io;
    lb_hop hop = lane->hop;
    lb_error error;
    lb_fail(&error, "%s", reason);
    close_outgoing(lane);
    io.lost(io.context, &hop, &error);
}

static void on_writable(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    outgoing *lane = context;
    lb_frame_buffer *first = NULL;
    while ((first = STAILQ_FIRST(&lane->queue))) {
        ssize_t written = lb_socket_write(fd, &first->frame, lane->written);
        if (written < 0) {
            lose(lane, lb_socket_trouble(errno));
            return;
        }
        lane->written += (size_t)written;
        if (lane->written < lb_frame_size(&first->frame)) {
            event_add(lane->writable, NULL);
            return;
        }
        lane->written = 0;
        STAILQ_REMOVE_HEAD(&lane->queue, next);
        free(first);
    }
}

/* Nothing is ever sent against a lane's direction, so readable means ended. */
static void on_closed(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    lose(context, lb_socket_trouble(read(fd, &(char){0}, 1) < 0 ? errno : 0));
}

static void on_dialled(void *context, int fd, const lb_error *error)
{
    outgoing *lane = context;
    lane->dial = NULL;
    if (fd < 0) {
        lose(lane, error->text);
        return;
    }
    lane->writable = event_new(lane->lanes->loop, fd, EV_WRITE, on_writable, lane);
    lane->closed = event_new(lane->lanes->loop, fd, EV_READ, on_closed, lane);
    event_add(lane->closed, NULL);
    on_writable(fd, EV_WRITE, lane);
}

static outgoing *find(const lb_neighbours *lanes, const lb_hop *hop)
{
    outgoing *lane = NULL;
    LIST_FOREACH (lane, &lanes->outgoing[hop->via], next)
        if (lb_same_hop(&lane->hop, hop))
            break;
    return lane;
}

static outgoing *open_outgoing(lb_neighbours *lanes, const lb_hop *hop)
{
    outgoing *lane = lb_calloc(1, sizeof *lane);
    lane->lanes = lanes;
    lane->hop = *hop;
    STAILQ_INIT(&lane->queue);
    LIST_INSERT_HEAD(&lanes->outgoing[hop->via], lane, next);
    lb_connect_request request = {.own = &lanes->cards[lanes->rank],
                                  .peer = &lanes->cards[hop->via],
                                  .purpose = hop->remote ? LB_FOR_CIRCUIT : LB_FOR_TREE,
                                  .local = hop->local,
                                  .remote = hop->remote,
                                  .context = lane,
                                  .done = on_dialled};
    lane->dial = lb_connect_start(lanes->loop, &request);
    return lane;
}

void lb_neighbours_send(lb_neighbours *lanes, const lb_hop *hop, const lb_frame *frame)
{
    outgoing *lane = find(lanes, hop);
    if (!lane)
        lane = open_outgoing(lanes, hop);
    if (lane->writable && STAILQ_EMPTY(&lane->queue)) {
        ssize_t written = lb_socket_write(event_get_fd(lane->writable), frame, 0);
        if (written == (ssize_t)lb_frame_size(frame))
            return;
        lane->written = written > 0 ? (size_t)written : 0; /* an error shows again in the loop */
        event_add(lane->writable, NULL);
    }
    lb_frame_buffer *parcel = lb_frame_buffer_new(frame);
    STAILQ_INSERT_TAIL(&lane->queue, parcel, next);
}

void lb_neighbours_abandon(lb_neighbours *lanes, const lb_hop *hop)
{
    outgoing *lane = find(lanes, hop);
    if (lane)
        close_outgoing(lane);
}

static void close_incoming(incoming *lane)
{
    int fd = event_get_fd(lane->readable);
    LIST_REMOVE(lane, next);
    event_free(lane->readable);
    close(fd);
    lb_reader_clear(&lane->reader);
    free(lane);
}

static bool pass_on_frames(incoming *lane, lb_error *error)
{
    const lb_neighbours_io *io = &lane->lanes->io;
    lb_frame frame;
    lb_read_result result;
    while ((result = lb_reader_peek(&lane->reader, &frame, error)) == LB_READ_FRAME) {
        if (!io->frame(io->context, &frame, error))
            return false;
        lb_reader_drop(&lane->reader, &frame);
    }
    return result == LB_READ_MORE;
}

/* The end of an incoming lane is no news: its sender sees it too, and knows what was lost. */
static void on_readable(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    incoming *lane = context;
    lb_neighbours_io io = lane->lanes->io;
    lb_fill_result fill = LB_FILL_MORE;
    for (int reads = 0; reads < READS_PER_TURN && fill == LB_FILL_MORE; reads++) {
        lb_error error;
        fill = lb_socket_fill(fd, &lane->reader);
        if (!pass_on_frames(lane, &error)) {
            io.corrupt(io.context, lane->neighbour, &error);
            fill = LB_FILL_CLOSED;
        }
    }
    if (fill == LB_FILL_CLOSED)
        close_incoming(lane);
    else
        lb_socket_await_frame(fd, &lane->reader);
    io.batch_over(io.context);
}

void lb_neighbours_adopt(lb_neighbours *lanes, int fd, uint32_t neighbour)
{
    incoming *lane = lb_calloc(1, sizeof *lane);
    lane->lanes = lanes;
    lane->neighbour = neighbour;
    lane->readable = event_new(lanes->loop, fd, EV_READ | EV_PERSIST, on_readable, lane);
    event_add(lane->readable, NULL);
    LIST_INSERT_HEAD(&lanes->incoming, lane, next);
}

lb_neighbours *lb_neighbours_new(struct event_base *loop, const lb_endpoint_address *cards,
                                 uint32_t ranks, uint32_t rank, const lb_neighbours_io *io)
{
    lb_neighbours *lanes = lb_malloc(sizeof *lanes);
    *lanes = (lb_neighbours){.loop = loop,
                             .cards = cards,
                             .ranks = ranks,
                             .rank = rank,
                             .io = *io,
                             .outgoing = lb_calloc(ranks, sizeof(outgoing_list))};
    return lanes;
}

void lb_neighbours_free(lb_neighbours *lanes)
{
    for (uint32_t i = 0; i < lanes->ranks; i++) {
        for (outgoing *lane = LIST_FIRST(&lanes->outgoing[i]), *next; lane; lane = next) {
            next = LIST_NEXT(lane, next);
            close_outgoing(lane);
        }
    }
    for (incoming *lane = LIST_FIRST(&lanes->incoming), *next; lane; lane = next) {
        next = LIST_NEXT(lane, next);
        close_incoming(lane);
    }
    free(lanes->outgoing);
    free(lanes);
}
