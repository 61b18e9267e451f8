/* Sending: each peer's queue of messages becomes frames as fast as their way takes them. */
#include <stdlib.h>

#include "common/abi/virtual_time.h"
#include "common/memory.h"
#include "transport/shared_state.h"
#include "transport/tcp/sockets.h"

/* A relay passes on only whole frames, so each hop adds a frame's time to a routed message. */
#define ROUTED_BLOCK (16 * 1024)

static void count_frame(lb_transport_counters *counters, const lb_frame *frame)
{
    counters->wire_bytes += lb_frame_size(frame);
    counters->codec_bytes[frame->codec] += frame->plain_size;
    if (frame->filter != LB_FILTER_NONE)
        counters->filtered_bytes += frame->plain_size;
    if (frame->form == LB_FORM_STREAM_END)
        counters->codec_bytes[LB_CODEC_ZLIB] += frame->body_size;
}

/* `socket` is NULL for a routed frame. */
static lb_pack_params way_ahead(lb_transport *transport, lb_peer *peer, const lb_socket *socket)
{
    const lb_send *first = STAILQ_FIRST(&peer->out.queue);
    bool relayed = !socket && peer->out.route != LB_ROUTE_ONE_CIRCUIT;
    lb_pack_params way = {.limit = relayed ? ROUTED_BLOCK : LB_MAX_BLOCK, .whole_size = first->whole_size};
    if (!lb_pack_needs_rate(&transport->out.packer, &first->message))
        return way;
    if (socket)
        lb_rate_estimator_read(&peer->out.direct_pace, lb_socket_measure(socket->fd));
    way.wire_time =
        lb_rate_estimator_wire_time(socket ? &peer->out.direct_pace : &peer->out.routed_pace);
    return way;
}

/* The next large message sends the report, so a rank that is silent needs no timer. */
static void note_demand(lb_transport *transport, const lb_peer *peer, size_t bytes)
{
    if (!transport->out.report_every || peer->endpoint.name.job != transport->endpoint.name.job ||
        STAILQ_FIRST(&peer->out.queue)->whole_size < transport->out.threshold)
        return;
    if (!transport->out.demand)
        transport->out.demand = lb_calloc(transport->ranks, sizeof(uint64_t));
    transport->out.demand[peer->endpoint.name.rank] += bytes;
    lb_time now = lb_now();
    if (now < transport->out.report_at)
        return;
    lb_mailbox_post(&transport->commands,
                    (lb_mail){.kind = LB_MAIL_DEMAND, .attachment = transport->out.demand});
    transport->out.demand = NULL;
    transport->out.report_at = now + transport->out.report_every;
}

/* Waking threads is most of what a routed frame costs. A compressed one wakes them all the same, so
 * that packing, travelling and expanding overlap. */
static bool has_successor(const lb_transport *transport, lb_peer *peer, const lb_frame *frame)
{
    size_t size = lb_frame_size(frame);
    bool more = !peer->out.packed && frame->form == LB_FORM_BLOCK &&
                frame->codec == LB_CODEC_NONE && peer->out.unannounced + size < LB_MAX_BLOCK &&
                peer->out.sent - peer->out.consumed + size < transport->window &&
                transport->out.in_network + size < transport->window;
    peer->out.unannounced = more ? peer->out.unannounced + size : 0;
    return more;
}

static void make_frame(lb_transport *transport, lb_peer *peer, lb_pack_params way, lb_frame *frame)
{
    const lb_message *message = &STAILQ_FIRST(&peer->out.queue)->message;
    bool works = lb_begin_work_on(message->body_size);
    peer->out.packed = lb_pack(&transport->out.packer, &peer->out.packing, message, way, frame);
    frame->origin = transport->endpoint.name.rank;
    frame->destination = peer->endpoint.name.rank;
    frame->sequence = peer->out.sequence++;
    frame->routed_sequence = peer->out.routed ? peer->out.routed_sequence++ : 0;
    frame->more = peer->out.routed && has_successor(transport, peer, frame);
    lb_frame_seal(frame);
    lb_end_work_if(works);
    count_frame(&transport->out.counters, frame);
    note_demand(transport, peer, lb_frame_size(frame));
}

static void starve(lb_transport *transport, lb_peer *peer)
{
    if (!peer->out.starved)
        STAILQ_INSERT_TAIL(&transport->out.starved, peer, out.next_starved);
    peer->out.starved = true;
}

static void originate(lb_transport *transport, lb_peer *peer, lb_frame_buffer *buffer)
{
    size_t size = lb_frame_size(&buffer->frame);
    lb_rate_estimator_sent(&peer->out.routed_pace, size, lb_now());
    peer->out.sent += (uint32_t)size;
    transport->out.in_network += size;
    lb_mailbox_post(
        &transport->commands,
        (lb_mail){.kind = LB_MAIL_ORIGINATE, .quiet = buffer->frame.more, .attachment = buffer});
}

/* They are no more than their queue held, so they need not wait for the window. */
void lb_sender_resend(lb_transport *transport, lb_peer *peer, lb_frame_queue *buffers)
{
    for (lb_frame_buffer *buffer = NULL; (buffer = STAILQ_FIRST(buffers));) {
        STAILQ_REMOVE_HEAD(buffers, next);
        buffer->frame.routed_sequence = peer->out.routed_sequence++;
        lb_frame_seal(&buffer->frame);
        transport->out.counters.resent_bytes += lb_frame_size(&buffer->frame);
        originate(transport, peer, buffer);
    }
}

/* One window bounds what relays hold of this rank's, and opens as frames arrive. Another, for each
 * peer, bounds what that peer holds, and opens as its application consumes them. */
static bool send_routed_frame(lb_transport *transport, lb_peer *peer)
{
    if (peer->out.sent - peer->out.consumed >= transport->window)
        return false;
    if (transport->out.in_network >= transport->window) {
        starve(transport, peer);
        return false;
    }
    lb_frame frame;
    make_frame(transport, peer, way_ahead(transport, peer, NULL), &frame);
    transport->out.counters.routed_bytes += lb_frame_size(&frame);
    originate(transport, peer, lb_frame_buffer_new(&frame));
    return true;
}

/* Both sides prefer the same one, so that TCP's acknowledgements ride on the replies. */
static lb_socket *direct_socket(lb_transport *transport, lb_peer *peer)
{
    for (size_t i = 0; i < LB_COUNT(peer->sockets); i++)
        if (peer->sockets[i].fd >= 0)
            return &peer->sockets[i];
    if (!peer->out.dialling) {
        lb_endpoint_address *endpoint = lb_malloc(sizeof *endpoint);
        *endpoint = peer->endpoint;
        lb_mailbox_post(&transport->commands, (lb_mail){.kind = LB_MAIL_CONNECT, .attachment = endpoint});
    }
    peer->out.dialling = true;
    return NULL;
}

/* An error counts as a full socket here: the reading side sees it too, and reports it. */
static bool write_frame(lb_transport *transport, lb_socket *socket, const lb_frame *frame)
{
    lb_peer *peer = socket->peer;
    ssize_t written = socket->fd < 0 ? -1 : lb_socket_write(socket->fd, frame, peer->out.written);
    peer->out.written += written > 0 ? (size_t)written : 0;
    bool whole = peer->out.written == lb_frame_size(frame);
    if (whole)
        peer->out.written = 0;
    socket->full = !whole && written >= 0;
    lb_socket_rewatch(transport, socket);
    return whole;
}

static bool send_direct_frame(lb_transport *transport, lb_peer *peer)
{
    lb_socket *socket = direct_socket(transport, peer);
    if (!socket)
        return false;
    lb_frame frame;
    make_frame(transport, peer, way_ahead(transport, peer, socket), &frame);
    if (frame.body_size >= LB_MIN_CLASSIFIED_BYTES)
        lb_rate_estimator_wrote(&peer->out.direct_pace, lb_frame_size(&frame));
    if (write_frame(transport, socket, &frame))
        return true;
    peer->out.unsent = lb_frame_buffer_new(&frame);
    peer->out.stuck_on = socket;
    return false;
}

/* If the ring is lost, the message goes on directly, where that is allowed. */
static bool send_ring_frame(lb_transport *transport, lb_peer *peer)
{
    lb_pack_params way;
    lb_frame frame;
    if (!lb_awg_path_reach(transport, peer)) {
        peer->out.on_ring = transport->config.ring_only;
        return !peer->out.on_ring;
    }
    if (!lb_awg_path_way(transport, peer, &way))
        return false;
    make_frame(transport, peer, way, &frame);
    lb_awg_path_send(transport, peer, &frame);
    return true;
}

static void choose_way(const lb_transport *transport, lb_peer *peer)
{
    uint64_t size = STAILQ_FIRST(&peer->out.queue)->whole_size;
    peer->out.routed = peer->out.route != LB_ROUTE_NONE && size >= transport->out.threshold;
    peer->out.on_ring = transport->config.ring_only ||
                        (!peer->out.routed && lb_awg_path_are_quicker(transport, peer, size));
}

/* Returns whether the first message in the queue has left this side entirely. */
static bool send_first(lb_transport *transport, lb_peer *peer)
{
    if (peer->out.unsent) {
        if (!write_frame(transport, peer->out.stuck_on, &peer->out.unsent->frame))
            return false;
        free(peer->out.unsent);
        peer->out.unsent = NULL;
    }
    if (!peer->out.packing.begun)
        choose_way(transport, peer);
    while (!peer->out.packed)
        if (!(peer->out.on_ring  ? send_ring_frame
              : peer->out.routed ? send_routed_frame
                                 : send_direct_frame)(transport, peer))
            return false;
    peer->out.packed = false;
    STAILQ_REMOVE_HEAD(&peer->out.queue, next);
    return true;
}

void lb_sender_pump(lb_transport *transport, lb_peer *peer)
{
    lb_send *first = NULL;
    while ((first = STAILQ_FIRST(&peer->out.queue)) && send_first(transport, peer))
        STAILQ_INSERT_TAIL(&transport->out.done, first, next);
}

void lb_sender_receipt(lb_transport *transport, const lb_relay_ack *ack)
{
    lb_peer *peer = &transport->members[ack->rank];
    uint32_t arrived = ack->arrived - peer->out.arrived;
    transport->out.in_network -= arrived;
    lb_rate_estimator_arrived(&peer->out.routed_pace, arrived, ack->when);
    peer->out.arrived = ack->arrived;
    peer->out.consumed = ack->consumed;
    if (!STAILQ_EMPTY(&peer->out.queue))
        starve(transport, peer); /* it takes its turn behind those that waited longer */
    while (transport->out.in_network < transport->window &&
           (peer = STAILQ_FIRST(&transport->out.starved))) {
        STAILQ_REMOVE_HEAD(&transport->out.starved, out.next_starved);
        peer->out.starved = false;
        lb_sender_pump(transport, peer);
    }
}

bool lb_transport_send(lb_transport *transport, lb_peer *peer, lb_send *send)
{
    pthread_mutex_lock(&transport->sending);
    transport->out.counters.messages++;
    transport->out.counters.payload_bytes += send->message.body_size;
    peer->out.payload_bytes += send->message.body_size;
    bool alone = STAILQ_EMPTY(&peer->out.queue);
    STAILQ_INSERT_TAIL(&peer->out.queue, send, next);
    bool done = alone && send_first(transport, peer);
    if (done && send->always_call_back) {
        STAILQ_INSERT_TAIL(&transport->out.done, send, next);
        done = false;
        if (transport->out.sleepers)
            lb_mailbox_wake(&transport->events);
    }
    pthread_mutex_unlock(&transport->sending);
    return done;
}
