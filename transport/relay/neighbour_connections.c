#include "transport/relay/neighbour_connections.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/memory.h"
#include "transport/tcp/connect.h"
#include "transport/tcp/sockets.h"

#define READS_PER_EVENT 8

typedef struct outgoing {
    LIST_ENTRY(outgoing) next;
    lb_neighbours *neighbours;
    lb_hop hop;
    lb_connect *connecting; /* until it is connected; then the two events exist */
    struct event *writable;
    struct event *closed;
    lb_frame_queue queue;
    size_t written; /* of the first in the queue */
    uint8_t precedence;
    bool is_draining;
} outgoing;

typedef struct incoming {
    LIST_ENTRY(incoming) next;
    lb_neighbours *neighbours;
    uint32_t neighbour;
    uint64_t circuit; /* the addresses of its ends; 0 on the tree */
    struct event *readable;
    lb_reader reader;
} incoming;

typedef LIST_HEAD(outgoing_list, outgoing) outgoing_list;

struct lb_neighbours {
    struct event_base *loop;
    const lb_endpoint_address *endpoints;
    uint32_t ranks, rank;
    lb_egress *egress;
    lb_neighbours_io io;
    outgoing_list *outgoing; /* by neighbour */
    LIST_HEAD(, incoming) incoming;
};

static void close_outgoing(outgoing *connection)
{
    LIST_REMOVE(connection, next);
    if (connection->connecting)
        lb_connect_cancel(connection->connecting);
    if (connection->writable) {
        int fd = event_get_fd(connection->writable);
        event_free(connection->writable);
        event_free(connection->closed);
        close(fd);
    }
    lb_frame_queue_clear(&connection->queue);
    free(connection);
}

static void lose(outgoing *connection, const char *reason)
{
    lb_neighbours_io io = connection->neighbours->io;
    lb_hop hop = connection->hop;
    lb_error error;
    lb_fail(&error, "%s", reason);
    close_outgoing(connection);
    io.lost(io.context, &hop, &error);
}

static ssize_t write_frame(outgoing *connection, const lb_frame *frame, size_t skip)
{
    int fd = event_get_fd(connection->writable);
    if (connection->hop.remote)
        return lb_socket_write(fd, frame, skip);
    return lb_egress_write(connection->neighbours->egress,
                           (lb_egress_socket){fd, &connection->precedence}, frame, skip, SIZE_MAX);
}

static void on_writable(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    outgoing *connection = context;
    lb_frame_buffer *first = NULL;
    while ((first = STAILQ_FIRST(&connection->queue))) {
        ssize_t written = write_frame(connection, &first->frame, connection->written);
        if (written < 0) {
            lose(connection, lb_socket_strerror(errno));
            return;
        }
        connection->written += (size_t)written;
        if (connection->written < lb_frame_size(&first->frame)) {
            event_add(connection->writable, NULL);
            return;
        }
        connection->written = 0;
        STAILQ_REMOVE_HEAD(&connection->queue, next);
        lb_frame_buffer_free(first);
    }
}

/* Only the answer to a goodbye is ever sent against a connection's direction. */
static void on_closed(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    outgoing *connection = context;
    ssize_t size = read(fd, &(char){0}, 1);
    if (size <= 0 || !connection->is_draining) {
        lose(connection, lb_socket_strerror(size < 0 ? errno : 0));
        return;
    }
    lb_neighbours_io io = connection->neighbours->io;
    lb_hop hop = connection->hop;
    close_outgoing(connection);
    io.drained(io.context, &hop);
}

static void on_connected(void *context, int fd, const lb_error *error)
{
    outgoing *connection = context;
    connection->connecting = NULL;
    if (fd < 0) {
        lose(connection, error->text);
        return;
    }
    connection->writable =
        event_new(connection->neighbours->loop, fd, EV_WRITE, on_writable, connection);
    connection->closed =
        event_new(connection->neighbours->loop, fd, EV_READ, on_closed, connection);
    event_add(connection->closed, NULL);
    on_writable(fd, EV_WRITE, connection);
}

static outgoing *find(const lb_neighbours *neighbours, const lb_hop *hop)
{
    outgoing *connection = NULL;
    LIST_FOREACH (connection, &neighbours->outgoing[hop->via], next)
        if (lb_same_hop(&connection->hop, hop))
            break;
    return connection;
}

static outgoing *open_outgoing(lb_neighbours *neighbours, const lb_hop *hop)
{
    outgoing *connection = lb_calloc(1, sizeof *connection);
    connection->neighbours = neighbours;
    connection->hop = *hop;
    STAILQ_INIT(&connection->queue);
    LIST_INSERT_HEAD(&neighbours->outgoing[hop->via], connection, next);
    lb_connect_request request = {.own = &neighbours->endpoints[neighbours->rank],
                                  .peer = &neighbours->endpoints[hop->via],
                                  .purpose = hop->remote ? LB_FOR_CIRCUIT : LB_FOR_TREE,
                                  .local = hop->local,
                                  .remote = hop->remote,
                                  .precedence = lb_egress_handshake_precedence(neighbours->egress),
                                  .context = connection,
                                  .done = on_connected};
    connection->connecting = lb_connect_start(neighbours->loop, &request);
    return connection;
}

void lb_neighbours_connect(lb_neighbours *neighbours, const lb_hop *hop)
{
    if (!find(neighbours, hop))
        open_outgoing(neighbours, hop);
}

void lb_neighbours_send(lb_neighbours *neighbours, const lb_hop *hop, const lb_frame *frame)
{
    outgoing *connection = find(neighbours, hop);
    if (!connection)
        connection = open_outgoing(neighbours, hop);
    if (connection->writable && STAILQ_EMPTY(&connection->queue)) {
        ssize_t written = write_frame(connection, frame, 0);
        if (written == (ssize_t)lb_frame_size(frame))
            return;
        connection->written =
            written > 0 ? (size_t)written : 0; /* an error shows again in the loop */
        event_add(connection->writable, NULL);
    }
    lb_frame_buffer *buffer = lb_frame_buffer_new(frame);
    STAILQ_INSERT_TAIL(&connection->queue, buffer, next);
}

void lb_neighbours_abandon(lb_neighbours *neighbours, const lb_hop *hop)
{
    outgoing *connection = find(neighbours, hop);
    if (connection)
        close_outgoing(connection);
}

void lb_neighbours_drain(lb_neighbours *neighbours, const lb_hop *hop)
{
    lb_frame bye = {.type = LB_FRAME_BYE};
    lb_frame_seal(&bye);
    lb_neighbours_send(neighbours, hop, &bye);
    find(neighbours, hop)->is_draining = true;
}

static void close_incoming(incoming *connection)
{
    int fd = event_get_fd(connection->readable);
    LIST_REMOVE(connection, next);
    event_free(connection->readable);
    close(fd);
    lb_reader_clear(&connection->reader);
    free(connection);
}

static bool pass_on_frames(incoming *connection, lb_error *error)
{
    const lb_neighbours_io *io = &connection->neighbours->io;
    lb_frame frame;
    lb_read_result result;
    while ((result = lb_reader_peek(&connection->reader, &frame, error)) == LB_READ_FRAME) {
        if (frame.type == LB_FRAME_BYE ? !lb_frame_check(&frame, error)
                                       : !io->frame(io->context, &frame, error))
            return false;
        if (frame.type == LB_FRAME_BYE)
            send(event_get_fd(connection->readable), "", 1, MSG_NOSIGNAL);
        lb_reader_drop(&connection->reader, &frame);
    }
    return result == LB_READ_MORE;
}

/* The end of an incoming connection is not reported: its sender sees it, and knows what is lost. */
static void on_readable(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    incoming *connection = context;
    lb_neighbours_io io = connection->neighbours->io;
    lb_fill_result fill = LB_FILL_MORE;
    for (int reads = 0; reads < READS_PER_EVENT && fill == LB_FILL_MORE; reads++) {
        lb_error error;
        fill = lb_socket_fill(fd, &connection->reader);
        if (!pass_on_frames(connection, &error)) {
            io.corrupt(io.context, connection->neighbour, &error);
            fill = LB_FILL_CLOSED;
        }
    }
    if (fill == LB_FILL_CLOSED)
        close_incoming(connection);
    else
        lb_socket_await_frame(fd, &connection->reader);
    io.batch_over(io.context);
}

/* The end of an abandoned connection is lost with its circuit. A neighbour has only one connection
 * over a circuit, so a new one shows that it has given up the last. */
void lb_neighbours_adopt(lb_neighbours *neighbours, int fd, uint32_t neighbour, bool over_circuit)
{
    uint64_t circuit = over_circuit ? lb_socket_addresses(fd) : 0;
    incoming *connection = NULL;
    LIST_FOREACH (connection, &neighbours->incoming, next)
        if (circuit && connection->circuit == circuit && connection->neighbour == neighbour)
            break;
    if (connection)
        close_incoming(connection);
    connection = lb_calloc(1, sizeof *connection);
    connection->circuit = circuit;
    connection->neighbours = neighbours;
    connection->neighbour = neighbour;
    connection->readable =
        event_new(neighbours->loop, fd, EV_READ | EV_PERSIST, on_readable, connection);
    event_add(connection->readable, NULL);
    LIST_INSERT_HEAD(&neighbours->incoming, connection, next);
}

lb_neighbours *lb_neighbours_new(struct event_base *loop, const lb_endpoint_address *endpoints,
                                 uint32_t ranks, uint32_t rank, lb_egress *egress,
                                 const lb_neighbours_io *io)
{
    lb_neighbours *neighbours = lb_malloc(sizeof *neighbours);
    *neighbours = (lb_neighbours){.loop = loop,
                                  .endpoints = endpoints,
                                  .ranks = ranks,
                                  .rank = rank,
                                  .egress = egress,
                                  .io = *io,
                                  .outgoing = lb_calloc(ranks, sizeof(outgoing_list))};
    return neighbours;
}

void lb_neighbours_free(lb_neighbours *neighbours)
{
    for (uint32_t i = 0; i < neighbours->ranks; i++) {
        for (outgoing *connection = LIST_FIRST(&neighbours->outgoing[i]), *next; connection;
             connection = next) {
            next = LIST_NEXT(connection, next);
            close_outgoing(connection);
        }
    }
    for (incoming *connection = LIST_FIRST(&neighbours->incoming), *next; connection;
         connection = next) {
        next = LIST_NEXT(connection, next);
        close_incoming(connection);
    }
    free(neighbours->outgoing);
    free(neighbours);
}

void lb_neighbours_describe(const lb_neighbours *neighbours, FILE *out)
{
    for (uint32_t rank = 0; rank < neighbours->ranks; rank++) {
        const outgoing *connection = NULL;
        LIST_FOREACH (connection, &neighbours->outgoing[rank], next)
            if (!STAILQ_EMPTY(&connection->queue))
                fprintf(out, "rank %u: the connection %s %s; frames queued: %zu\n", rank,
                        connection->hop.remote ? "over the circuit" : "on the tree",
                        connection->connecting ? "is being made" : "has a full socket",
                        lb_frame_queue_length(&connection->queue));
    }
    const incoming *from = NULL;
    LIST_FOREACH (from, &neighbours->incoming, next)
        if (from->reader.missing)
            fprintf(out, "rank %u: a frame from it lacks its last %zu bytes\n", from->neighbour,
                    from->reader.missing);
}
