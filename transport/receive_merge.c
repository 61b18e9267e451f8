/* Receiving: a peer's frames come on up to four ways, each in order, and are merged by sequence
 * number. A direct connection that is ahead is simply not read, so however many frames overtake a
 * routed one, they wait in TCP and take no memory here. */
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/abi/virtual_time.h"
#include "common/memory.h"
#include "transport/shared_state.h"
#include "transport/tcp/sockets.h"

#define READS_PER_TURN 8

void lb_receiver_refuse(lb_transport *transport, lb_peer *peer, const lb_error *error)
{
    peer->in.corrupt = true;
    lb_fail_peer(transport, peer, "corrupt data came from", error->text);
}

static bool consume(lb_transport *transport, lb_peer *peer, const lb_frame *frame)
{
    lb_message message;
    lb_error error;
    bool works = lb_begin_work_on(MAX(frame->block_size, frame->plain_size));
    lb_unpack_result result =
        lb_unpack(&transport->unpacker, &peer->in.unpacking, frame, &message, &error);
    lb_end_work_if(works);
    if (result == LB_UNPACK_CORRUPT) {
        lb_receiver_refuse(transport, peer, &error);
        return false;
    }
    peer->in.sequence++;
    if (result == LB_UNPACK_MESSAGE)
        transport->config.receive(transport->config.context, peer, &message);
    return true;
}

static void report_consumed(lb_transport *transport, lb_peer *peer)
{
    if (peer->in.consumed - peer->in.reported < LB_MIN_WINDOW / 2)
        return;
    peer->in.reported = peer->in.consumed;
    lb_relay_ack ack = {.rank = peer->endpoint.name.rank, .consumed = peer->in.consumed};
    lb_mailbox_post(&transport->commands, (lb_mail){.kind = LB_MAIL_CONSUMED, .ack = ack});
}

/* Returns its size, or 0. After the ring was lost, a frame may come by both ways. */
static size_t take_first(lb_transport *transport, lb_peer *peer, lb_frame_queue *buffers)
{
    lb_frame_buffer *first = STAILQ_FIRST(buffers);
    if (!first || lb_before(peer->in.sequence, first->frame.sequence) ||
        (first->frame.sequence == peer->in.sequence && !consume(transport, peer, &first->frame)))
        return 0;
    size_t size = lb_frame_size(&first->frame);
    STAILQ_REMOVE_HEAD(buffers, next);
    free(first);
    return size;
}

static bool take_routed(lb_transport *transport, lb_peer *peer)
{
    size_t size = take_first(transport, peer, &peer->in.routed);
    peer->in.consumed += (uint32_t)size;
    report_consumed(transport, peer);
    return size > 0;
}

static void set_held(lb_transport *transport, lb_socket *socket, bool held)
{
    if (socket->held == held)
        return;
    pthread_mutex_lock(&transport->sending);
    socket->held = held;
    lb_socket_rewatch(transport, socket);
    pthread_mutex_unlock(&transport->sending);
}

/* A frame that is not next is checked at once: a damaged number would make it wait for ever. */
static bool take_other(lb_transport *transport, lb_socket *socket, const lb_frame *frame)
{
    lb_error error = {.text = "a frame is out of place"};
    bool early =
        frame->type == LB_FRAME_DATA && lb_before(socket->peer->in.sequence, frame->sequence);
    if (!socket->held &&
        (!lb_frame_check(frame, &error) || !(early || frame->type == LB_FRAME_BYE))) {
        lb_receiver_refuse(transport, socket->peer, &error);
        return false;
    }
    socket->peer->departed |= frame->type == LB_FRAME_BYE && !socket->held;
    return !early && !socket->held;
}

static bool take_direct(lb_transport *transport, lb_socket *socket)
{
    lb_frame frame;
    lb_error error;
    lb_read_result result = lb_reader_peek(&socket->reader, &frame, &error);
    bool taken = false;
    if (result == LB_READ_CORRUPT)
        lb_receiver_refuse(transport, socket->peer, &error);
    else if (result == LB_READ_FRAME && frame.type == LB_FRAME_DATA &&
             frame.sequence == socket->peer->in.sequence)
        taken = consume(transport, socket->peer, &frame);
    else if (result == LB_READ_FRAME)
        taken = take_other(transport, socket, &frame);
    if (taken)
        lb_reader_drop(&socket->reader, &frame);
    set_held(transport, socket, !taken && result != LB_READ_MORE);
    return taken;
}

void lb_receiver_merge(lb_transport *transport, lb_peer *peer)
{
    while (!peer->in.corrupt &&
           (take_direct(transport, &peer->sockets[0]) ||
            take_direct(transport, &peer->sockets[1]) || take_routed(transport, peer) ||
            take_first(transport, peer, &peer->in.from_ring)))
        ;
    if (peer->in.owes_receipt && STAILQ_EMPTY(&peer->in.from_ring)) {
        peer->in.owes_receipt = false;
        pthread_mutex_lock(&transport->sending);
        lb_awg_path_receipt(transport, peer);
        pthread_mutex_unlock(&transport->sending);
    }
}

static void hang_up(lb_transport *transport, lb_socket *socket, int reason)
{
    pthread_mutex_lock(&transport->sending);
    lb_socket_close(transport, socket);
    pthread_mutex_unlock(&transport->sending);
    if (!socket->peer->departed)
        lb_lose_peer(transport, socket->peer, lb_socket_strerror(reason));
}

void lb_receiver_readable(lb_transport *transport, lb_socket *socket)
{
    lb_fill_result fill = LB_FILL_MORE;
    for (int reads = 0; reads < READS_PER_TURN && fill == LB_FILL_MORE && !socket->held; reads++) {
        fill = lb_socket_fill(socket->fd, &socket->reader);
        if (fill == LB_FILL_CLOSED) {
            hang_up(transport, socket, errno);
            return;
        }
        lb_receiver_merge(transport, socket->peer);
        if (socket->peer->in.corrupt)
            set_held(transport, socket, true);
    }
    lb_socket_await_frame(socket->fd, &socket->reader);
}

/* Frames that were meant for the ring come behind later ones. */
static void insert_routed(lb_peer *peer, lb_frame_buffer *buffer)
{
    lb_frame_buffer **place = &STAILQ_FIRST(&peer->in.routed);
    if (!*place || !lb_before(buffer->frame.sequence, peer->in.routed_sequence)) {
        STAILQ_INSERT_TAIL(&peer->in.routed, buffer, next);
        peer->in.routed_sequence = buffer->frame.sequence;
        return;
    }
    while (!lb_before(buffer->frame.sequence, (*place)->frame.sequence))
        place = &STAILQ_NEXT(*place, next);
    STAILQ_NEXT(buffer, next) = *place;
    *place = buffer;
}

void lb_receiver_arrived(lb_transport *transport, lb_frame_buffer *buffer)
{
    lb_peer *peer = &transport->members[buffer->frame.origin];
    insert_routed(peer, buffer);
    lb_receiver_merge(transport, peer);
}
