#include "transport/send_queue.h"

#include <stdio.h>
#include <sys/param.h>

#include "common/abi/virtual_time.h"
#include "common/memory.h"

#define RECENT_BYTES (1024 * 1024)
#define MIN_DEMAND_SIZE 1024 /* Shorter messages are not worth waking the planner for. */

static void count_frame(lb_transport_counters *counters, const lb_frame *frame)
{
    counters->wire_bytes += lb_frame_size(frame);
    counters->codec_bytes[frame->codec] += frame->plain_size;
    if (frame->filter != LB_FILTER_NONE)
        counters->filtered_bytes += frame->plain_size;
    if (frame->form == LB_FORM_STREAM_END)
        counters->codec_bytes[LB_CODEC_ZLIB] += frame->body_size;
}

/* Blocks that are too small to be compressed involve no choice. */
static void trace_codec(lb_peer *peer, const lb_frame *frame)
{
    unsigned choice = 1U + frame->codec * LB_FILTER_COUNT + frame->filter;
    if (frame->form != LB_FORM_BLOCK || frame->plain_size < LB_MIN_CLASSIFIED_BYTES ||
        choice == peer->out.traced_choice || !lb_virtual_time()->is_traced())
        return;
    peer->out.traced_choice = choice;
    lb_spool_record record = {.kind = LB_SPOOL_CODEC,
                              .detail = frame->destination,
                              .codec = {"", frame->plain_size, frame->block_size}};
    snprintf(record.codec.name, sizeof record.codec.name, "%s%s%s", lb_codecs[frame->codec].name,
             frame->filter ? "+" : "", frame->filter ? lb_filter_names[frame->filter] : "");
    lb_virtual_time()->trace(record);
}

static void report_demand(lb_transport *transport, lb_time now)
{
    uint64_t *bytes = lb_demand_report_take(&transport->out.demand, now);
    if (bytes)
        lb_mailbox_post(&transport->commands,
                        (lb_mail){.kind = LB_MAIL_DEMAND, .attachment = bytes});
}

/* A controller that replans online asks for the bytes that circuits could carry, whatever their
 * path is now. They count when they are queued, compressed as well as the last ones were. */
static void note_demand(lb_transport *transport, const lb_peer *peer, const lb_send *send)
{
    bool is_large = send->whole_size >= transport->out.threshold;
    if (!transport->out.demand.period || peer->endpoint.name.job != transport->endpoint.name.job ||
        (!is_large && send->whole_size < MAX(transport->out.direct_threshold, MIN_DEMAND_SIZE)) ||
        !lb_leases_allow_report(transport, send))
        return;
    double ratio =
        peer->out.recent_plain ? (double)peer->out.recent_packed / peer->out.recent_plain : 1;
    size_t bytes = LB_FRAME_HEADER + (size_t)(ratio * (double)send->message.body_size);
    lb_time now = lb_now();
    lb_demand_report_add(&transport->out.demand,
                         (lb_demand_part){peer->endpoint.name.rank, bytes, is_large,
                                          !send->continues, !peer->routed.out.route.is_near},
                         now);
    report_demand(transport, now);
}

static void note_compression(lb_peer *peer, const lb_frame *frame)
{
    if (peer->out.recent_plain > RECENT_BYTES) {
        peer->out.recent_plain /= 2;
        peer->out.recent_packed /= 2;
    }
    peer->out.recent_plain +=
        frame->form == LB_FORM_STREAM_END ? frame->body_size : frame->plain_size;
    peer->out.recent_packed += frame->block_size;
}

void lb_send_queues_end_step(lb_transport *transport)
{
    lb_egress_end_step(&transport->egress);
    lb_demand_report_end_step(&transport->out.demand);
    if (transport->out.demand.bytes)
        report_demand(transport, lb_now());
}

void lb_send_queues_report_all(lb_transport *transport)
{
    transport->out.demand.due_at = 0;
    lb_send_queues_end_step(transport);
}

size_t lb_send_queue_piece_size(const lb_peer *peer)
{
    const lb_send *first = STAILQ_FIRST(&peer->out.queue);
    return lb_egress_piece_size(first->precedence, first->whole_size);
}

static uint8_t precedence_of(lb_transport *transport, lb_peer *peer, const lb_send *send)
{
    if (transport->egress.wire_time == 0)
        return LB_PRECEDENCE_BULK; /* without reading the clock */
    lb_egress_message message = {send->whole_size, send->continues,
                                 peer->routed.out.route.kind != LB_ROUTE_NONE};
    return lb_egress_admit(&transport->egress, &peer->out.egress, message, lb_now());
}

bool lb_send_queue_needs_rate(const lb_transport *transport, const lb_peer *peer)
{
    return lb_pack_needs_rate(&transport->out.packer, &STAILQ_FIRST(&peer->out.queue)->message);
}

static size_t bytes_left(const lb_packing *packing, const lb_message *message)
{
    return message->body_size - (packing->begun ? packing->offset : 0);
}

bool lb_send_queue_skips_packer(const lb_transport *transport, const lb_peer *peer, size_t limit,
                                double wire_time)
{
    const lb_message *message = &STAILQ_FIRST(&peer->out.queue)->message;
    size_t size = MIN(bytes_left(&peer->out.packing, message), MIN(limit, LB_MAX_BLOCK));
    const lb_compression *compression = &transport->config.compression;
    return compression->method == LB_METHOD_BLOCK &&
           (!lb_send_queue_needs_rate(transport, peer) ||
            (!compression->codec_fixed && lb_bypass_admits(&peer->out.bypass, size, wire_time)));
}

static void fill_frame(lb_transport *transport, lb_peer *peer, size_t limit, double wire_time,
                       lb_frame *frame)
{
    const lb_send *first = STAILQ_FIRST(&peer->out.queue);
    size_t size = MIN(bytes_left(&peer->out.packing, &first->message), limit);
    if (lb_send_queue_skips_packer(transport, peer, limit, wire_time)) {
        peer->out.packed = lb_pack_plain(&peer->out.packing, &first->message, size, frame);
        lb_bypass_passed(&peer->out.bypass, size, wire_time);
        if (lb_send_queue_needs_rate(transport, peer))
            transport->out.packer.selector.unseen += size;
        return;
    }
    limit = MIN(limit, LB_MAX_BLOCK);
    bool works = lb_begin_work_on(first->message.body_size);
    peer->out.packed = lb_pack(
        &transport->out.packer, &peer->out.packing, &first->message,
        (lb_pack_params){limit, first->whole_size, wire_time, peer->out.path->takes_cpu}, frame);
    lb_end_work_if(works);
    lb_bypass_packed(&peer->out.bypass, frame->plain_size, wire_time, !lb_frame_is_plain(frame));
}

void lb_send_queue_next_frame(lb_transport *transport, lb_peer *peer, size_t limit,
                              double wire_time, lb_frame *frame)
{
    fill_frame(transport, peer, limit, wire_time, frame);
    frame->origin = transport->endpoint.name.rank;
    frame->destination = peer->endpoint.name.rank;
    frame->sequence = peer->out.sequence++;
    frame->precedence = STAILQ_FIRST(&peer->out.queue)->precedence;
    if (peer->out.path->stamp_frame)
        peer->out.path->stamp_frame(transport, peer, frame);
    bool works = lb_begin_work_on(lb_frame_bytes_to_check(frame));
    lb_frame_seal(frame);
    lb_end_work_if(works);
    count_frame(&transport->out.counters, frame);
    trace_codec(peer, frame);
    note_compression(peer, frame);
}

static const lb_path_ops *choose_path(const lb_transport *transport, const lb_peer *peer)
{
    uint64_t whole_size = STAILQ_FIRST(&peer->out.queue)->whole_size;
    size_t i = transport->path_count - 1;
    while (i > 0 && !transport->paths[i]->accepts(transport, peer, whole_size))
        i--;
    return transport->paths[i];
}

/* That compressing did not pay on one path says nothing about another. */
static void take_path(lb_peer *peer, const lb_path_ops *path)
{
    peer->out.path = path;
    if (path == peer->out.data_path ||
        STAILQ_FIRST(&peer->out.queue)->message.body_size < LB_MIN_CLASSIFIED_BYTES)
        return;
    peer->out.data_path = path;
    peer->out.bypass = (lb_bypass){0};
}

/* Returns whether the first message has left entirely. Its path may change until its first frame is
 * made, and after that only if the path is lost. */
static bool send_first(lb_transport *transport, lb_peer *peer)
{
    if (!peer->out.packing.begun && !peer->out.packed)
        take_path(peer, choose_path(transport, peer));
    do {
        lb_path_result result = peer->out.path->send_frame(transport, peer);
        if (result == LB_PATH_BLOCKED)
            return false;
        if (result == LB_PATH_LOST)
            take_path(peer, transport->paths[0]);
    } while (!peer->out.packed);
    peer->out.packed = false;
    STAILQ_REMOVE_HEAD(&peer->out.queue, next);
    return true;
}

bool lb_send_queue_add(lb_transport *transport, lb_peer *peer, lb_send *send)
{
    transport->out.counters.messages++;
    transport->out.counters.payload_bytes += send->message.body_size;
    peer->out.payload_bytes += send->message.body_size;
    if (send->may_overtake && lb_routed_path_overtake(transport, peer, &send->message))
        return true;
    send->precedence = precedence_of(transport, peer, send);
    bool is_first = STAILQ_EMPTY(&peer->out.queue);
    STAILQ_INSERT_TAIL(&peer->out.queue, send, next);
    bool has_left = is_first && send_first(transport, peer);
    note_demand(transport, peer, send);
    return has_left;
}

void lb_send_queue_resume(lb_transport *transport, lb_peer *peer)
{
    lb_send *first = NULL;
    while ((first = STAILQ_FIRST(&peer->out.queue)) && send_first(transport, peer))
        STAILQ_INSERT_TAIL(&transport->out.done, first, next);
}

bool lb_send_queue_is_blocked_on(const lb_peer *peer, const lb_path_ops *path)
{
    return !STAILQ_EMPTY(&peer->out.queue) && peer->out.path == path;
}
