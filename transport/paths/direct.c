#include "transport/paths/direct.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/log.h"
#include "common/memory.h"
#include "common/thread.h"
#include "transport/failure_report.h"
#include "transport/peer_table.h"
#include "transport/receive_merge.h"
#include "transport/send_queue.h"
#include "transport/tcp/sockets.h"

#define READS_PER_EVENT 8
#define MIN_UNCHECKED_BLOCK 1024  /* Checking a smaller one costs next to nothing. */
#define MAX_UNCHECKED_WIRE_TIME 4 /* nanoseconds a byte; so does checking beside a slower link */
#define FIRST_SAMPLE 4096         /* bytes */
#define SAMPLED_FRAMES 8          /* in each period, where only the checksum needs the rate */
#define SAMPLING_PERIOD 256
/* Nanoseconds. Longer pieces save system calls, but other messages wait behind them. */
#define PIECE_TIME 500e3

static void update_watch(lb_transport *transport, lb_direct_socket *socket)
{
    uint32_t events = (socket->paused ? 0 : EPOLLIN) | (socket->full ? EPOLLOUT : 0);
    if (socket->fd < 0 || events == socket->watched)
        return;
    int change = !events ? EPOLL_CTL_DEL : socket->watched ? EPOLL_CTL_MOD : EPOLL_CTL_ADD;
    epoll_ctl(transport->epoll, change, socket->fd,
              &(struct epoll_event){.events = events, .data.ptr = &socket->handler});
    socket->watched = events;
}

void lb_direct_path_connected(lb_transport *transport, lb_peer *peer, int fd, bool initiated)
{
    lb_assert_locked(&transport->sending);
    bool is_lesser = lb_compare_names(transport->endpoint.name, peer->endpoint.name) <= 0;
    lb_direct_socket *socket = &peer->direct.sockets[initiated == is_lesser ? 0 : 1];
    if (socket->fd >= 0) { /* A peer connects only once, so this is not the peer. */
        close(fd);
    } else {
        lb_info("rank %u has %s a direct connection with rank %u", transport->endpoint.name.rank,
                initiated ? "made" : "accepted", peer->endpoint.name.rank);
        socket->fd = fd;
        peer->direct.way_out = (lb_way_out){.addresses = lb_socket_addresses(fd)};
        update_watch(transport, socket);
    }
    lb_send_queue_resume(transport, peer);
}

/* Both sides prefer the same socket, so that TCP's acknowledgements ride on the replies. */
static lb_direct_socket *socket_for_sending(lb_transport *transport, lb_peer *peer)
{
    lb_direct_peer *direct = &peer->direct;
    for (size_t i = 0; i < LB_COUNT(direct->sockets); i++)
        if (direct->sockets[i].fd >= 0)
            return &direct->sockets[i];
    if (!direct->connect_requested) {
        lb_endpoint_address *endpoint = lb_malloc(sizeof *endpoint);
        *endpoint = peer->endpoint;
        lb_mailbox_post(&transport->commands,
                        (lb_mail){.kind = LB_MAIL_CONNECT, .attachment = endpoint});
    }
    direct->connect_requested = true;
    return NULL;
}

/* An error only blocks the path, because the reading side sees it too and reports it. */
static lb_path_result write_frame(lb_transport *transport, lb_direct_peer *direct)
{
    lb_direct_socket *socket = direct->writing.socket;
    const lb_frame *frame = &direct->writing.frame;
    ssize_t written =
        socket->fd < 0 ? -1
                       : lb_egress_write(&transport->egress,
                                         (lb_egress_socket){socket->fd, &socket->precedence}, frame,
                                         direct->writing.written, direct->writing.piece_size);
    direct->writing.written += written > 0 ? (size_t)written : 0;
    bool whole = direct->writing.written == lb_frame_size(frame);
    socket->full = !whole && written >= 0;
    update_watch(transport, socket);
    if (!whole)
        return LB_PATH_BLOCKED;
    free(direct->writing.copy);
    direct->writing.copy = NULL;
    direct->writing.socket = NULL;
    direct->writing.written = 0;
    return LB_PATH_SENT;
}

static bool may_skip_checksum(const lb_transport *transport, const lb_direct_peer *direct)
{
    return !transport->config.check_all && direct->is_fast;
}

static void stamp_frame(const lb_transport *transport, lb_peer *peer, lb_frame *frame)
{
    lb_direct_socket *socket = peer->direct.writing.socket;
    frame->short_header = frame->sequence == socket->sequence && lb_frame_fits_short_header(frame);
    frame->block_unchecked = may_skip_checksum(transport, &peer->direct) &&
                             lb_frame_is_plain(frame) && frame->block_size >= MIN_UNCHECKED_BLOCK;
    socket->sequence = frame->sequence + 1;
}

size_t lb_direct_path_piece_size(const lb_peer *peer)
{
    double size = peer->direct.wire_time > 0 ? PIECE_TIME / peer->direct.wire_time : 0;
    return size < 2 * LB_MAX_BLOCK ? LB_MAX_BLOCK : (size_t)MIN(size, LB_MAX_LONG_BLOCK);
}

/* The rate decides on the codec, the size of pieces and the checksum, but it costs a system call.
 */
static bool is_worth_measuring(const lb_transport *transport, lb_peer *peer, size_t limit)
{
    size_t size = STAILQ_FIRST(&peer->out.queue)->message.body_size;
    if (size > LB_MAX_BLOCK / 2)
        return true;
    if (lb_send_queue_needs_rate(transport, peer))
        return !lb_send_queue_skips_packer(transport, peer, limit, peer->direct.wire_time);
    return size >= MIN_UNCHECKED_BLOCK &&
           peer->direct.short_frames++ % SAMPLING_PERIOD < SAMPLED_FRAMES;
}

/* Data that compresses to almost nothing would never show how fast the connection is. So while no
 * rate is known or stated, the first block is a small plain one. */
static bool needs_first_sample(const lb_transport *transport, const lb_peer *peer)
{
    return !peer->direct.sampled && peer->direct.estimator.stated == 0 &&
           transport->out.direct_rates.wire_time == 0 &&
           !transport->config.compression.codec_fixed && lb_send_queue_needs_rate(transport, peer);
}

/* Samples of short flights scatter, also to below what the interface could do. */
static void measure(lb_transport *transport, lb_direct_peer *direct)
{
    int fd = direct->writing.socket->fd;
    lb_rate_estimator *estimator = &direct->estimator;
    estimator->stated =
        lb_interface_byte_time(&transport->out.interface, &direct->way_out, fd, lb_now());
    lb_rate_estimator_read(estimator, &transport->out.direct_rates, lb_socket_measure(fd));
    double time = lb_rate_estimator_wire_time(estimator, &transport->out.direct_rates);
    direct->wire_time = time > 0 ? MAX(time, estimator->stated) : 0;
}

static lb_path_result send_frame(lb_transport *transport, lb_peer *peer)
{
    lb_direct_peer *direct = &peer->direct;
    if (direct->writing.socket)
        return write_frame(transport, direct);
    direct->writing.socket = socket_for_sending(transport, peer);
    if (!direct->writing.socket)
        return LB_PATH_BLOCKED;
    size_t limit = LB_MAX_BLOCK;
    bool measures = is_worth_measuring(transport, peer, limit);
    if (measures)
        measure(transport, direct);
    if (direct->wire_time > 0)
        direct->is_fast = direct->wire_time < MAX_UNCHECKED_WIRE_TIME;
    if (may_skip_checksum(transport, direct))
        limit = LB_MAX_LONG_BLOCK;
    if (needs_first_sample(transport, peer)) {
        direct->sampled = true;
        direct->wire_time = 0;
        limit = FIRST_SAMPLE;
    }
    lb_frame *frame = &direct->writing.frame;
    lb_send_queue_next_frame(transport, peer, limit, direct->wire_time, frame);
    if (measures)
        lb_rate_estimator_wrote(&direct->estimator, &transport->out.direct_rates,
                                (lb_sent_frame){lb_frame_size(frame),
                                                lb_packing_take_work(&peer->out.packing),
                                                lb_now()});
    direct->writing.piece_size = lb_send_queue_piece_size(peer);
    lb_path_result result = write_frame(transport, direct);
    if (result == LB_PATH_BLOCKED && !lb_frame_is_plain(frame)) {
        direct->writing.copy = lb_frame_buffer_new(frame);
        *frame = direct->writing.copy->frame;
    }
    return result;
}

static void set_paused(lb_transport *transport, lb_direct_socket *socket, bool paused)
{
    if (socket->paused == paused)
        return;
    pthread_mutex_lock(&transport->sending);
    socket->paused = paused;
    update_watch(transport, socket);
    pthread_mutex_unlock(&transport->sending);
}

/* Any frame but the next in sequence must be a later one, which stays, or a goodbye. Its checksum
 * is tested when it is first seen, for a damaged number would make it wait for ever. Returns
 * whether the frame is dealt with. */
static bool take_out_of_sequence(lb_transport *transport, lb_direct_socket *socket,
                                 const lb_frame *frame)
{
    if (socket->paused)
        return false;
    lb_peer *peer = socket->peer;
    lb_error error = {.text = "a frame is out of place"};
    bool is_early = frame->type == LB_FRAME_DATA && lb_before(peer->in.sequence, frame->sequence);
    bool is_goodbye = frame->type == LB_FRAME_BYE;
    if (!lb_frame_check(frame, &error) || !(is_early || is_goodbye)) {
        lb_failure_corrupt_data(transport, peer, &error);
        return false;
    }
    peer->departed |= is_goodbye;
    return is_goodbye;
}

static bool is_next(const lb_peer *peer, const lb_frame *frame)
{
    return frame->type == LB_FRAME_DATA && frame->sequence == peer->in.sequence;
}

/* Returns whether the long frame's block now has a place to be read to. */
static bool place_block(lb_transport *transport, lb_direct_socket *socket, const lb_frame *frame)
{
    lb_error error;
    uint8_t *place =
        lb_unpack_place(&transport->unpacker, &socket->peer->in.unpacking, frame, &error);
    if (place)
        lb_reader_place(&socket->reader, frame, place);
    else
        lb_failure_corrupt_data(transport, socket->peer, &error);
    return place;
}

static bool deliver_from(lb_transport *transport, lb_direct_socket *socket)
{
    lb_frame frame;
    lb_error error;
    lb_read_result result = lb_reader_peek(&socket->reader, &frame, &error);
    bool taken = false;
    if (result == LB_READ_CORRUPT)
        lb_failure_corrupt_data(transport, socket->peer, &error);
    else if (result != LB_READ_MORE && !is_next(socket->peer, &frame))
        taken = take_out_of_sequence(transport, socket, &frame);
    else if (result == LB_READ_FRAME)
        taken = lb_merge_deliver(transport, socket->peer, &frame);
    else if (result == LB_READ_LONG && place_block(transport, socket, &frame))
        result = LB_READ_MORE;
    if (taken)
        lb_reader_drop(&socket->reader, &frame);
    set_paused(transport, socket, !taken && result != LB_READ_MORE);
    return taken;
}

static bool deliver_next(lb_transport *transport, lb_peer *peer)
{
    return deliver_from(transport, &peer->direct.sockets[0]) ||
           deliver_from(transport, &peer->direct.sockets[1]);
}

static void on_closed(lb_transport *transport, lb_direct_socket *socket, int reason)
{
    pthread_mutex_lock(&transport->sending);
    /* Closing alone would leave it watched if the application has forked. */
    epoll_ctl(transport->epoll, EPOLL_CTL_DEL, socket->fd, NULL);
    close(socket->fd);
    lb_reader_clear(&socket->reader);
    *socket = (lb_direct_socket){.handler = socket->handler, .peer = socket->peer, .fd = -1};
    pthread_mutex_unlock(&transport->sending);
    lb_failure_peer_lost(transport, socket->peer, lb_socket_strerror(reason));
}

static void on_readable(lb_transport *transport, lb_direct_socket *socket)
{
    lb_fill_result fill = LB_FILL_MORE;
    for (int i = 0; i < READS_PER_EVENT && fill == LB_FILL_MORE && !socket->paused; i++) {
        fill = lb_socket_fill(socket->fd, &socket->reader);
        if (fill == LB_FILL_CLOSED) {
            on_closed(transport, socket, errno);
            return;
        }
        lb_merge_paths(transport, socket->peer);
        if (socket->peer->in.corrupt)
            set_paused(transport, socket, true);
    }
    lb_socket_await_frame(socket->fd, &socket->reader);
}

static void on_ready(lb_transport *transport, lb_poll_handler *handler, uint32_t events)
{
    lb_direct_socket *socket = (lb_direct_socket *)handler;
    if (events & EPOLLOUT) {
        pthread_mutex_lock(&transport->sending);
        lb_send_queue_resume(transport, socket->peer);
        pthread_mutex_unlock(&transport->sending);
    }
    if (events & ~(uint32_t)EPOLLOUT)
        on_readable(transport, socket);
}

static void describe(const lb_peer *peer, FILE *out)
{
    for (size_t i = 0; i < LB_COUNT(peer->direct.sockets); i++) {
        if (peer->direct.sockets[i].full)
            lb_peer_describe(peer, out, "the direct connection's socket is full");
        if (peer->direct.sockets[i].paused)
            lb_peer_describe(peer, out,
                             "the direct connection is not read until frame %u has come by "
                             "another path",
                             peer->in.sequence);
    }
}

static void init_peer(lb_peer *peer)
{
    for (size_t i = 0; i < LB_COUNT(peer->direct.sockets); i++)
        peer->direct.sockets[i] = (lb_direct_socket){.handler = {on_ready}, .peer = peer, .fd = -1};
}

static void clear_peer(lb_peer *peer)
{
    lb_frame bye = {.type = LB_FRAME_BYE};
    lb_frame_seal(&bye);
    for (size_t i = 0; i < LB_COUNT(peer->direct.sockets); i++) {
        lb_direct_socket *socket = &peer->direct.sockets[i];
        if (socket->fd >= 0 && !socket->full)
            lb_socket_write(socket->fd, &bye, 0);
        if (socket->fd >= 0)
            close(socket->fd);
        lb_reader_clear(&socket->reader);
    }
    free(peer->direct.writing.copy);
}

const lb_path_ops lb_direct_path = {.init_peer = init_peer,
                                    .clear_peer = clear_peer,
                                    .send_frame = send_frame,
                                    .stamp_frame = stamp_frame,
                                    .describe = describe,
                                    .deliver_next = deliver_next};
