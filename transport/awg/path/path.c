#include "transport/awg/path/path.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/param.h>

#include "common/log.h"
#include "common/memory.h"
#include "transport/awg/path/descriptor.h"
#include "transport/awg/path/queue_allocator.h"
#include "transport/failure_report.h"
#include "transport/peer_table.h"
#include "transport/receive_merge.h"
#include "transport/send_queue.h"
#include "transport/tcp/sockets.h"

/* Whether the peer has been in this host's ring since the earlier of the two began to use it. */
static bool reaches(const lb_transport *transport, const lb_peer *peer)
{
    const lb_board_address *far = &peer->endpoint.board;
    return transport->awg.board && far->port &&
           lb_board_reaches(transport->awg.board, far->host,
                            MIN(far->epoch, transport->endpoint.board.epoch));
}

/* A sender does not hold `progressing`, so it reports a failure through the mailbox. */
static void post_failure(lb_transport *transport, char *text)
{
    lb_mailbox_post(&transport->events, (lb_mail){.kind = LB_MAIL_BROKEN, .attachment = text});
}

static void lose(lb_transport *transport, lb_peer *peer)
{
    lb_frame_queue copies = STAILQ_HEAD_INITIALIZER(copies);
    bool needed = !STAILQ_EMPTY(&peer->awg.queue.frames) || !STAILQ_EMPTY(&peer->out.queue);
    lb_info("the AWG ring no longer leads from rank %u to rank %u", transport->endpoint.name.rank,
            peer->endpoint.name.rank);
    peer->awg.lost = true;
    lb_ring_buffer_clear(&peer->awg.queue, &copies);
    lb_routed_path_resend(transport, peer, &copies);
    if (transport->config.ring_only && needed)
        post_failure(
            transport,
            lb_format("the AWG ring does not lead to rank %u on %s, or has not all along; see "
                      "`lambdabed awg`, or set btl_lambda_path to auto to go on over the tree",
                      peer->endpoint.name.rank, peer->endpoint.host));
}

static bool accepts(const lb_transport *transport, const lb_peer *peer, uint64_t whole_size)
{
    if (transport->config.ring_only)
        return true;
    if (peer->awg.lost || !reaches(transport, peer) ||
        peer->endpoint.name.job != transport->endpoint.name.job)
        return false;
    const lb_board_hello *about = lb_board_about(transport->awg.board);
    lb_awg_choice times = lb_awg_compare(&about->model, about->hosts,
                                         &about->tree[peer->endpoint.board.host], whole_size);
    return times.ring < times.tree;
}

/* Nanoseconds a byte. The bus is the CPU's work at both ends, so compressing spares both. */
static double wire_time_of(const lb_awg *model)
{
    double buses = (double)(lb_awg_time_at(model->write, 1000) + lb_awg_time_at(model->read, 1000));
    return MAX(MAX(buses, (double)lb_awg_time_at(model->rate, 1000)), 1) / 1000;
}

/* Sets the limit on the next frame's block, so that the frame fits. Returns false if the queue has
 * no room for it, even after an attempt to grow. */
static bool make_room(lb_transport *transport, lb_peer *peer, size_t *limit)
{
    const lb_ring_buffer *queue = &peer->awg.queue;
    const lb_send *send = STAILQ_FIRST(&peer->out.queue);
    size_t headers = LB_FRAME_HEADER + send->message.head_size;
    for (int full = false; full <= true; full++) {
        if (!lb_awg_queue_fit(transport, peer, send->whole_size, full)) {
            post_failure(transport,
                         lb_format("the AWG board has no %d bytes left for a queue to another "
                                   "job; raise 'memory' under 'awg'",
                                   LB_MIN_QUEUE));
            return false;
        }
        size_t piece = MIN(lb_awg_piece(send->whole_size), queue->region.size / 4);
        size_t room = lb_ring_buffer_room(queue);
        if (room >= headers + MIN(piece, send->message.body_size)) {
            *limit = MIN(piece, room - headers);
            return true;
        }
    }
    lb_awg_descriptor_request_ack(transport, peer);
    return false;
}

/* A copy stays with the queue until it is acknowledged, unless no other path may resend it. */
static void write_frame(lb_transport *transport, lb_peer *peer, const lb_frame *frame)
{
    lb_frame_buffer *buffer = lb_frame_buffer_as_sent(frame);
    lb_awg_descriptor descriptor = {.size = (uint32_t)lb_frame_size(frame)};
    bool kept = !transport->config.ring_only;
    descriptor.offset = lb_ring_buffer_add(&peer->awg.queue, frame->sequence, descriptor.size,
                                           kept ? buffer : NULL);
    descriptor.requests_ack = lb_ring_buffer_take_ack_request(&peer->awg.queue, false);
    transport->out.counters.ring_bytes += descriptor.size;
    if (!peer->awg.used)
        SLIST_INSERT_HEAD(&transport->awg.used, peer, awg.next_used);
    peer->awg.used = true;
    lb_awg_descriptor_post(transport, peer, descriptor, buffer->bytes);
    if (!kept)
        free(buffer);
}

static lb_path_result send_frame(lb_transport *transport, lb_peer *peer)
{
    if (peer->awg.lost || !reaches(transport, peer)) {
        lose(transport, peer);
        return transport->config.ring_only ? LB_PATH_BLOCKED : LB_PATH_LOST;
    }
    size_t limit = 0;
    if (!make_room(transport, peer, &limit))
        return LB_PATH_BLOCKED;
    lb_frame frame;
    lb_send_queue_next_frame(transport, peer, limit,
                             wire_time_of(&lb_board_about(transport->awg.board)->model), &frame);
    write_frame(transport, peer, &frame);
    return LB_PATH_SENT;
}

static void on_ring_changed(lb_transport *transport)
{
    pthread_mutex_lock(&transport->sending);
    for (lb_peer *peer = SLIST_FIRST(&transport->awg.used); peer;
         peer = SLIST_NEXT(peer, awg.next_used)) {
        if (!peer->awg.lost && !reaches(transport, peer)) {
            lose(transport, peer);
            lb_send_queue_resume(transport, peer);
        }
    }
    pthread_mutex_unlock(&transport->sending);
    if (!lb_board_check(transport->awg.board, &(lb_error){0}))
        epoll_ctl(transport->epoll, EPOLL_CTL_DEL, lb_board_events(transport->awg.board), NULL);
}

/* Returns the descriptor's sender. */
static lb_peer *take_ack(lb_transport *transport, const lb_awg_descriptor *descriptor,
                         uint32_t host)
{
    pthread_mutex_lock(&transport->sending);
    lb_peer *peer = lb_peer_table_find(transport, descriptor->from);
    if (!peer->endpoint.board.port)
        peer->endpoint.board = (lb_board_address){host, descriptor->reply_port, UINT64_MAX};
    lb_ring_buffer_consumed(&peer->awg.queue, descriptor->consumed);
    if (!peer->awg.lost)
        lb_awg_queue_release_retired(transport, peer);
    lb_send_queue_resume(transport, peer);
    pthread_mutex_unlock(&transport->sending);
    return peer;
}

static bool read_frame(lb_transport *transport, const lb_awg_descriptor *descriptor,
                       lb_frame_buffer *buffer, lb_error *error)
{
    lb_frame *frame = &buffer->frame;
    if (!lb_board_read_signalled(transport->awg.board, descriptor->offset, buffer->bytes,
                                 descriptor->size, error) ||
        !lb_frame_read_header(buffer->bytes, frame, error))
        return false;
    if (frame->type != LB_FRAME_DATA || lb_frame_size(frame) != descriptor->size ||
        frame->origin != descriptor->from.rank ||
        frame->destination != transport->endpoint.name.rank)
        return lb_fail(error, "a frame is not the one that its signal announces");
    frame->checked = lb_frame_check(frame, error);
    return frame->checked;
}

/* Once the pair is lost, its queue may hold anything. That is no corruption, for the frames come
 * again on the routed path. */
static void take_frame(lb_transport *transport, lb_peer *peer, const lb_awg_descriptor *descriptor)
{
    lb_error error = {.text = "a signal points outside the memory"};
    uint64_t memory = lb_board_about(transport->awg.board)->model.memory;
    bool inside = descriptor->size >= LB_FRAME_HEADER && descriptor->size <= LB_MAX_FRAME &&
                  (uint64_t)descriptor->offset + descriptor->size <= memory;
    lb_frame_buffer *buffer = lb_malloc(sizeof *buffer + (inside ? descriptor->size : 0));
    if (inside && read_frame(transport, descriptor, buffer, &error) && reaches(transport, peer)) {
        STAILQ_INSERT_TAIL(&peer->awg.received, buffer, next);
        return;
    }
    free(buffer);
    if (reaches(transport, peer))
        lb_failure_corrupt_data(transport, peer, &error);
}

static void on_board_event(lb_transport *transport, lb_poll_handler *handler, uint32_t events)
{
    (void)handler, (void)events;
    lb_awg_signal signal = {0};
    lb_awg_descriptor descriptor;
    lb_board_wait_result event = lb_board_await(transport->awg.board, 0, &signal);
    memcpy(&descriptor, signal.value, sizeof descriptor);
    if (event == LB_BOARD_CHANGED)
        on_ring_changed(transport);
    if (event != LB_BOARD_SIGNAL || descriptor.to_job != transport->endpoint.name.job)
        return;
    lb_peer *peer = take_ack(transport, &descriptor, signal.host);
    if (descriptor.size)
        take_frame(transport, peer, &descriptor);
    peer->awg.ack_requested |= descriptor.requests_ack;
    lb_merge_paths(transport, peer);
}

static bool deliver_next(lb_transport *transport, lb_peer *peer)
{
    return lb_merge_take_first(transport, peer, &peer->awg.received) > 0;
}

static void acknowledge_if_requested(lb_transport *transport, lb_peer *peer)
{
    if (!peer->awg.ack_requested || !STAILQ_EMPTY(&peer->awg.received))
        return;
    peer->awg.ack_requested = false;
    pthread_mutex_lock(&transport->sending);
    lb_awg_descriptor_post(transport, peer, (lb_awg_descriptor){0}, NULL);
    pthread_mutex_unlock(&transport->sending);
}

static void describe(const lb_peer *peer, FILE *out)
{
    if (!lb_send_queue_is_blocked_on(peer, &lb_awg_path))
        return;
    if (peer->awg.lost)
        lb_peer_describe(peer, out, "a message waits, but the AWG ring does not lead there");
    else
        lb_peer_describe(peer, out, "a message waits for room in its AWG queue of %u bytes",
                         peer->awg.queue.region.size);
}

/* A host that is out of its ring does without it, unless the ring is the only path allowed. */
static bool open_board(lb_transport *transport, lb_error *error)
{
    const lb_transport_config *config = &transport->config;
    if (!config->boards)
        return true;
    lb_board *board = lb_board_open(config->boards, error);
    if (!board)
        return false;
    if (!lb_board_check(board, error)) {
        lb_board_close(board);
        return !config->ring_only;
    }
    const lb_board_hello *about = lb_board_about(board);
    transport->awg = (lb_awg_state){.board = board, .handler = {on_board_event}};
    transport->endpoint.board = (lb_board_address){about->host, about->port, about->epoch};
    struct epoll_event watch = {.events = EPOLLIN, .data.ptr = &transport->awg.handler};
    return epoll_ctl(transport->epoll, EPOLL_CTL_ADD, lb_board_events(board), &watch) == 0 ||
           lb_fail(error, "cannot watch for events: %s", lb_socket_strerror(errno));
}

static bool start(lb_transport *transport, lb_error *error)
{
    for (uint32_t rank = 0; rank < transport->ranks && transport->awg.board; rank++)
        lb_peer_table_member(transport, rank);
    return !transport->awg.board || lb_awg_queues_start(transport, error);
}

static void close_board(lb_transport *transport)
{
    lb_board_close(transport->awg.board);
}

static void init_peer(lb_peer *peer)
{
    lb_ring_buffer_init(&peer->awg.queue);
    STAILQ_INIT(&peer->awg.received);
}

static void clear_peer(lb_peer *peer)
{
    lb_frame_queue_clear(&peer->awg.received);
    lb_ring_buffer_clear(&peer->awg.queue, NULL);
}

const lb_path_ops lb_awg_path = {.takes_cpu = true,
                                 .open = open_board,
                                 .start = start,
                                 .close = close_board,
                                 .init_peer = init_peer,
                                 .clear_peer = clear_peer,
                                 .accepts = accepts,
                                 .send_frame = send_frame,
                                 .describe = describe,
                                 .deliver_next = deliver_next,
                                 .delivery_done = acknowledge_if_requested};
