/* Frames through the AWG board. The sender writes a frame into its queue for the receiver, and then
 * signals where it lies. That signal is a letter, and also says how much of the other direction has
 * been consumed.
 *
 * The ring itself loses nothing while two hosts stay in it. If one does not, the pair's frames
 * without a receipt are sent again as routed ones, and the pair keeps off the ring from then on. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/param.h>

#include "common/memory.h"
#include "transport/shared_state.h"
#include "transport/tcp/sockets.h"

typedef struct {
    lb_name from;
    uint32_t reply_port;
    uint32_t to_job;
    uint32_t offset, size; /* of a frame, or both 0 */
    uint32_t consumed;     /* the sequence number that its sender awaits */
    uint32_t requests;         /* 1 for a receipt, once all so far is consumed */
} letter;
_Static_assert(sizeof(letter) == LB_SIGNAL_SIZE, "a letter is a signal's value");

bool lb_awg_path_open(lb_transport *transport, lb_error *error)
{
    const lb_transport_config *config = &transport->config;
    if (!config->boards)
        return true;
    lb_board *board = lb_board_open(config->boards, error);
    if (!board || !lb_board_check(board, error)) {
        lb_board_close(board);
        return board && !config->ring_only;
    }
    const lb_board_hello *about = lb_board_about(board);
    transport->ring.board = board;
    transport->endpoint.board = (lb_board_address){about->host, about->port, about->epoch};
    return epoll_ctl(transport->epoll, EPOLL_CTL_ADD, lb_board_events(board),
                     &(struct epoll_event){.events = EPOLLIN, .data.ptr = board}) == 0 ||
           lb_fail(error, "cannot watch for events: %s", lb_socket_strerror(errno));
}

static bool reaches(const lb_transport *transport, const lb_peer *peer)
{
    const lb_board_address *far = &peer->endpoint.board;
    return transport->ring.board && far->port &&
           lb_board_reaches(transport->ring.board, far->host,
                            MIN(far->epoch, transport->endpoint.board.epoch));
}

static void give_up(lb_transport *transport, char *text)
{
    lb_mailbox_post(&transport->news, (lb_mail){.kind = LB_MAIL_BROKEN, .attachment = text});
}

static void lose(lb_transport *transport, lb_peer *peer)
{
    lb_frame_queue copies = STAILQ_HEAD_INITIALIZER(copies);
    bool needed = !STAILQ_EMPTY(&peer->out.queue.frames) || !STAILQ_EMPTY(&peer->out.queue);
    peer->out.ring_lost = true;
    lb_ring_buffer_clear(&peer->out.queue, &copies);
    lb_sender_resend(transport, peer, &copies);
    if (transport->config.ring_only && needed)
        give_up(transport,
                lb_format("the AWG ring does not lead to rank %u on %s, or has not all along; see "
                          "`lambdabed awg`, or set btl_lambda_path to auto to go on over the tree",
                          peer->endpoint.name.rank, peer->endpoint.host));
}

bool lb_awg_path_reach(lb_transport *transport, lb_peer *peer)
{
    if (peer->out.ring_lost || !reaches(transport, peer))
        lose(transport, peer);
    return !peer->out.ring_lost;
}

bool lb_awg_path_are_quicker(const lb_transport *transport, const lb_peer *peer, uint64_t size)
{
    if (peer->out.ring_lost || !reaches(transport, peer) ||
        peer->endpoint.name.job != transport->endpoint.name.job)
        return false;
    const lb_board_hello *about = lb_board_about(transport->ring.board);
    lb_awg_choice times =
        lb_awg_compare(&about->model, about->hosts, &about->tree[peer->endpoint.board.host], size);
    return times.ring < times.tree;
}

/* A failure shows as a change of the ring, and is dealt with then. */
static void post(lb_transport *transport, lb_peer *peer, letter text, const uint8_t *frame)
{
    lb_awg_signal signal = {.host = peer->endpoint.board.host, .port = peer->endpoint.board.port};
    text.from = transport->endpoint.name;
    text.reply_port = transport->endpoint.board.port;
    text.to_job = peer->endpoint.name.job;
    text.consumed = peer->in.sequence;
    memcpy(signal.value, &text, sizeof text);
    lb_board_write(transport->ring.board, text.offset, frame, text.size, &signal, &(lb_error){0});
}

void lb_awg_path_prod(lb_transport *transport, lb_peer *peer)
{
    if (lb_ring_buffer_take_ack_request(&peer->out.queue, true))
        post(transport, peer, (letter){.requests = true}, NULL);
}

void lb_awg_path_receipt(lb_transport *transport, lb_peer *peer)
{
    post(transport, peer, (letter){0}, NULL);
}

static size_t limit_in(const lb_ring_buffer *queue, uint64_t whole_size)
{
    return MIN(lb_awg_piece(whole_size), queue->region.size / 4);
}

bool lb_awg_path_way(lb_transport *transport, lb_peer *peer, lb_pack_params *way)
{
    const lb_ring_buffer *queue = &peer->out.queue;
    const lb_send *send = STAILQ_FIRST(&peer->out.queue);
    const lb_awg *model = &lb_board_about(transport->ring.board)->model;
    size_t heading = LB_FRAME_HEADER + send->message.head_size;
    for (int full = false; full <= true; full++) {
        if (!lb_queues_fit(transport, peer, send->whole_size, full)) {
            give_up(transport,
                    lb_format("the AWG board has no %d bytes left for a queue to another "
                              "job; raise 'memory' under 'awg'",
                              LB_MIN_QUEUE));
            return false;
        }
        /* The bus is the CPU's work at both ends, so both count against compressing. */
        double buses =
            (double)(lb_awg_time_at(model->write, 1000) + lb_awg_time_at(model->read, 1000));
        *way = (lb_pack_params){limit_in(queue, send->whole_size), send->whole_size,
                        MAX(MAX(buses, (double)lb_awg_time_at(model->rate, 1000)), 1) / 1000};
        size_t room = lb_ring_buffer_room(queue);
        if (room >= heading + MIN(way->limit, send->message.body_size)) {
            way->limit = MIN(way->limit, room - heading);
            return true;
        }
    }
    lb_awg_path_prod(transport, peer);
    return false;
}

void lb_awg_path_send(lb_transport *transport, lb_peer *peer, const lb_frame *frame)
{
    lb_frame_buffer *buffer = lb_frame_buffer_as_sent(frame);
    letter text = {.size = (uint32_t)lb_frame_size(frame)};
    bool kept = !transport->config.ring_only;
    text.offset =
        lb_ring_buffer_add(&peer->out.queue, frame->sequence, text.size, kept ? buffer : NULL);
    text.requests = lb_ring_buffer_take_ack_request(&peer->out.queue, false);
    transport->out.counters.ring_bytes += text.size;
    if (!peer->out.ring_used)
        SLIST_INSERT_HEAD(&transport->ring.used, peer, out.next_on_ring);
    peer->out.ring_used = true;
    post(transport, peer, text, buffer->bytes);
    if (!kept)
        free(buffer);
}

static void review(lb_transport *transport)
{
    pthread_mutex_lock(&transport->sending);
    for (lb_peer *peer = SLIST_FIRST(&transport->ring.used); peer;
         peer = SLIST_NEXT(peer, out.next_on_ring))
        if (!peer->out.ring_lost && !lb_awg_path_reach(transport, peer))
            lb_sender_pump(transport, peer);
    pthread_mutex_unlock(&transport->sending);
    if (!lb_board_check(transport->ring.board, &(lb_error){0}))
        epoll_ctl(transport->epoll, EPOLL_CTL_DEL, lb_board_events(transport->ring.board), NULL);
}

static lb_peer *take_receipt(lb_transport *transport, const letter *text, uint32_t host)
{
    pthread_mutex_lock(&transport->sending);
    lb_peer *peer = lb_peers_find(transport, text->from);
    if (!peer->endpoint.board.port)
        peer->endpoint.board = (lb_board_address){host, text->reply_port, UINT64_MAX};
    lb_ring_buffer_consumed(&peer->out.queue, text->consumed);
    if (!peer->out.ring_lost)
        lb_queues_tidy(transport, peer);
    lb_sender_pump(transport, peer);
    pthread_mutex_unlock(&transport->sending);
    return peer;
}

static bool read_frame(lb_transport *transport, const letter *text, lb_frame_buffer *buffer,
                       lb_error *error)
{
    lb_frame *frame = &buffer->frame;
    if (!lb_board_read_signalled(transport->ring.board, text->offset, buffer->bytes, text->size,
                                 error) ||
        !lb_frame_read_header(buffer->bytes, frame, error))
        return false;
    if (frame->type != LB_FRAME_DATA || lb_frame_size(frame) != text->size ||
        frame->origin != text->from.rank || frame->destination != transport->endpoint.name.rank)
        return lb_fail(error, "a frame is not the one that its signal announces");
    frame->checked = lb_frame_check(frame, error);
    return frame->checked;
}

/* Once the pair is lost, its queue may hold anything, and the frames come again on the tree. */
static void take_frame(lb_transport *transport, lb_peer *peer, const letter *text)
{
    lb_error error = {.text = "a signal points outside the memory"};
    bool inside =
        text->size >= LB_FRAME_HEADER && text->size <= LB_MAX_FRAME &&
        (uint64_t)text->offset + text->size <= lb_board_about(transport->ring.board)->model.memory;
    lb_frame_buffer *buffer = lb_malloc(sizeof *buffer + (inside ? text->size : 0));
    if (inside && read_frame(transport, text, buffer, &error) && reaches(transport, peer)) {
        STAILQ_INSERT_TAIL(&peer->in.from_ring, buffer, next);
        return;
    }
    free(buffer);
    if (reaches(transport, peer))
        lb_receiver_refuse(transport, peer, &error);
}

void lb_awg_path_readable(lb_transport *transport)
{
    lb_awg_signal signal = {0};
    letter text;
    lb_board_news news = lb_board_await(transport->ring.board, 0, &signal);
    memcpy(&text, signal.value, sizeof text);
    if (news == LB_BOARD_CHANGED)
        review(transport);
    if (news != LB_BOARD_SIGNAL || text.to_job != transport->endpoint.name.job)
        return;
    lb_peer *peer = take_receipt(transport, &text, signal.host);
    if (text.size)
        take_frame(transport, peer, &text);
    peer->in.owes_receipt |= text.requests;
    lb_receiver_merge(transport, peer);
}
