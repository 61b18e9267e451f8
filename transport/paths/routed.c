#include "transport/paths/routed.h"

#include <sys/param.h>

#include "common/abi/virtual_time.h"
#include "common/memory.h"
#include "common/thread.h"
#include "transport/peer_table.h"
#include "transport/receive_merge.h"
#include "transport/send_queue.h"

/* A relay passes on only whole frames, so each hop adds a frame's time to a message. */
#define MIN_RELAYED_BLOCK (8 * 1024)
#define MAX_RELAYED_BLOCK (16 * 1024)

#define MIN_TIMED_SIZE (64 * 1024)
#define HANDLING_TIME 0.15 /* nanoseconds a byte, to copy and to checksum a frame at both ends */

/* At worst a relay holds one window of every rank's, so by default they share this much. */
#define ALL_WINDOWS (12 * 1024 * 1024)
#define MAX_DEFAULT_WINDOW (2 * 1024 * 1024)

static bool start(lb_transport *transport, lb_error *error)
{
    (void)error;
    size_t window = transport->config.window;
    if (!window)
        window = MIN(ALL_WINDOWS / transport->ranks, MAX_DEFAULT_WINDOW);
    transport->routed.window = MIN(MAX(window, LB_MIN_WINDOW), LB_MAX_WINDOW);
    transport->routed.circuit_window = transport->routed.window;
    STAILQ_INIT(&transport->routed.waiting);
    return true;
}

static bool is_unrelayed(const lb_peer *peer)
{
    return peer->routed.out.route.has_circuit && peer->routed.out.route.kind != LB_ROUTE_RELAYED;
}

static bool accepts(const lb_transport *transport, const lb_peer *peer, uint64_t whole_size)
{
    const lb_peer_route *route = &peer->routed.out.route;
    bool has_route = whole_size >= transport->out.threshold
                         ? route->kind != LB_ROUTE_NONE
                         : route->has_circuit && !route->is_leased &&
                               whole_size >= transport->out.direct_threshold;
    return has_route && lb_leases_allow_route(transport, STAILQ_FIRST(&peer->out.queue));
}

static size_t window_of(const lb_transport *transport, const lb_peer *peer)
{
    size_t scheduled = transport->config.window ? 0 : peer->routed.out.route.window;
    return is_unrelayed(peer) ? MAX(transport->routed.circuit_window, scheduled)
                              : transport->routed.window;
}

static bool fits_network(const lb_transport *transport, const lb_peer *peer, size_t more)
{
    return is_unrelayed(peer) || transport->routed.in_network + more < transport->routed.window;
}

static uint32_t unconsumed(const lb_peer *peer)
{
    return peer->routed.out.sent - peer->routed.out.consumed;
}

/* Waking threads is most of what a routed frame costs, so a frame wakes none if the next is sure to
 * follow at once. A compressed frame always wakes them, so that packing, travelling and expanding
 * overlap. */
static void stamp_frame(const lb_transport *transport, lb_peer *peer, lb_frame *frame)
{
    size_t size = lb_frame_size(frame);
    frame->routed_sequence = peer->routed.out.sequence++;
    frame->is_small = STAILQ_FIRST(&peer->out.queue)->whole_size < transport->out.threshold;
    frame->more = !peer->out.packed && frame->form == LB_FORM_BLOCK &&
                  frame->codec == LB_CODEC_NONE && peer->routed.out.batched + size < LB_MAX_BLOCK &&
                  unconsumed(peer) + size < window_of(transport, peer) &&
                  fits_network(transport, peer, size);
    peer->routed.out.batched = frame->more ? peer->routed.out.batched + size : 0;
}

static void wait_for_window(lb_transport *transport, lb_peer *peer)
{
    if (!peer->routed.out.waiting)
        STAILQ_INSERT_TAIL(&transport->routed.waiting, peer, routed.out.next_waiting);
    peer->routed.out.waiting = true;
}

static void originate(lb_transport *transport, lb_peer *peer, lb_frame_buffer *buffer)
{
    size_t size = lb_frame_size(&buffer->frame);
    lb_rate_estimator_sent(
        &peer->routed.out.estimator, &transport->out.routed_rates,
        (lb_sent_frame){size, lb_packing_take_work(&peer->out.packing), lb_now()});
    peer->routed.out.sent += (uint32_t)size;
    transport->routed.in_network += is_unrelayed(peer) ? 0 : size;
    lb_mailbox_post(
        &transport->commands,
        (lb_mail){.kind = LB_MAIL_ORIGINATE, .quiet = buffer->frame.more, .attachment = buffer});
}

/* The rate that the topology states stands until one has been measured. It also stands for a leased
 * circuit, which is the peer's alone, and for a short message straight over a circuit, whose time
 * is mostly latency. Under a schedule, acknowledgements come in bursts and would show the rate
 * within a slice. There, peers that are busy at once have slices of their own but share the core.
 */
static double wire_time_to(const lb_transport *transport, const lb_peer *peer)
{
    const lb_rate_estimator *estimator = &peer->routed.out.estimator;
    const lb_peer_route *route = &peer->routed.out.route;
    if (route->window && is_unrelayed(peer))
        return MAX(route->wire_time,
                   route->own_wire_time / (double)MAX(estimator->burst.sharers, 1)) +
               HANDLING_TIME;
    bool is_short = STAILQ_FIRST(&peer->out.queue)->whole_size < MIN_TIMED_SIZE;
    if (route->wire_time > 0 &&
        (route->is_leased || (estimator->count == 0 && !estimator->probes.left) ||
         (is_unrelayed(peer) && is_short)))
        return route->wire_time + HANDLING_TIME;
    return lb_rate_estimator_wire_time(estimator, &transport->out.routed_rates);
}

static lb_path_result send_frame(lb_transport *transport, lb_peer *peer)
{
    if (unconsumed(peer) >= window_of(transport, peer))
        return LB_PATH_BLOCKED;
    if (!fits_network(transport, peer, 0)) {
        wait_for_window(transport, peer);
        return LB_PATH_BLOCKED;
    }
    size_t limit = is_unrelayed(peer) ? LB_MAX_BLOCK
                                      : MIN(MAX(lb_send_queue_piece_size(peer), MIN_RELAYED_BLOCK),
                                            MAX_RELAYED_BLOCK);
    double wire_time =
        lb_send_queue_needs_rate(transport, peer) ? wire_time_to(transport, peer) : 0;
    lb_frame frame;
    lb_send_queue_next_frame(transport, peer, limit, wire_time, &frame);
    transport->out.counters.routed_bytes += lb_frame_size(&frame);
    bool works = lb_begin_work_on(frame.block_size);
    lb_frame_buffer *kept = lb_frame_buffer_new(&frame);
    lb_end_work_if(works);
    originate(transport, peer, kept);
    return LB_PATH_SENT;
}

bool lb_routed_path_overtake(lb_transport *transport, const lb_peer *peer,
                             const lb_message *message)
{
    if (!peer->routed.out.route.window || message->body_size > 0)
        return false;
    lb_frame frame = {.type = LB_FRAME_UNORDERED,
                      .tag = message->tag,
                      .head_size = (uint8_t)message->head_size,
                      .origin = transport->endpoint.name.rank,
                      .destination = peer->endpoint.name.rank,
                      .head = message->head};
    lb_frame_seal(&frame);
    transport->out.counters.wire_bytes += lb_frame_size(&frame);
    lb_mailbox_post(&transport->commands, (lb_mail){.kind = LB_MAIL_ORIGINATE,
                                                    .attachment = lb_frame_buffer_new(&frame)});
    return true;
}

void lb_routed_path_resend(lb_transport *transport, lb_peer *peer, lb_frame_queue *frames)
{
    lb_assert_locked(&transport->sending);
    for (lb_frame_buffer *buffer = NULL; (buffer = STAILQ_FIRST(frames));) {
        STAILQ_REMOVE_HEAD(frames, next);
        buffer->frame.routed_sequence = peer->routed.out.sequence++;
        lb_frame_seal(&buffer->frame);
        transport->out.counters.resent_bytes += lb_frame_size(&buffer->frame);
        originate(transport, peer, buffer);
    }
}

static void resume_waiting(lb_transport *transport)
{
    lb_routed_state *state = &transport->routed;
    for (lb_peer *peer = NULL;
         state->in_network < state->window && (peer = STAILQ_FIRST(&state->waiting));) {
        STAILQ_REMOVE_HEAD(&state->waiting, routed.out.next_waiting);
        peer->routed.out.waiting = false;
        lb_send_queue_resume(transport, peer);
    }
}

void lb_routed_path_set_route(lb_peer *peer, lb_peer_route route)
{
    if (peer->routed.out.route.kind != route.kind)
        lb_rate_estimator_forget(&peer->routed.out.estimator);
    peer->routed.out.route = route;
    peer->routed.out.estimator.stated = route.wire_time;
}

void lb_routed_path_set_routes(lb_transport *transport, const lb_peer_route *routes)
{
    lb_assert_locked(&transport->sending);
    lb_routed_state *state = &transport->routed;
    size_t unrelayed = 0;
    state->in_network = 0;
    state->routes = lb_realloc(state->routes, transport->ranks, sizeof *routes);
    for (uint32_t rank = 0; rank < transport->ranks; rank++) {
        state->routes[rank] = routes[rank];
        if (!transport->is_member_made[rank] && !routes[rank].has_circuit)
            continue;
        lb_peer *peer = lb_peer_table_member(transport, rank);
        lb_routed_path_set_route(peer, routes[rank]);
        unrelayed += is_unrelayed(peer);
        state->in_network +=
            is_unrelayed(peer) ? 0 : peer->routed.out.sent - peer->routed.out.arrived;
    }
    if (!transport->config.window)
        state->circuit_window =
            MAX(MIN(ALL_WINDOWS / 2 / MAX(unrelayed, 1), MAX_DEFAULT_WINDOW), state->window);
    for (uint32_t rank = 0; rank < transport->ranks; rank++)
        if (routes[rank].has_circuit && is_unrelayed(&transport->members[rank]))
            lb_send_queue_resume(transport, &transport->members[rank]);
    resume_waiting(transport);
}

void lb_routed_path_acknowledged(lb_transport *transport, const lb_relay_ack *ack)
{
    lb_routed_state *state = &transport->routed;
    lb_peer *peer = lb_peer_table_member(transport, ack->rank);
    uint32_t arrived = ack->arrived - peer->routed.out.arrived;
    assert(is_unrelayed(peer) || arrived <= state->in_network);
    state->in_network -= is_unrelayed(peer) ? 0 : arrived;
    lb_rate_estimator_arrived(&peer->routed.out.estimator, &transport->out.routed_rates, arrived,
                              ack->when);
    peer->routed.out.arrived = ack->arrived;
    peer->routed.out.consumed = ack->consumed;
    if (is_unrelayed(peer))
        lb_send_queue_resume(transport, peer);
    else if (!STAILQ_EMPTY(&peer->out.queue))
        wait_for_window(transport, peer); /* behind the peers that have waited longer */
    resume_waiting(transport);
}

/* Only frames that are resent for another path arrive behind later ones. */
static void insert_sorted(lb_routed_peer *routed, lb_frame_buffer *buffer)
{
    lb_frame_buffer **place = &STAILQ_FIRST(&routed->in.frames);
    if (!*place || !lb_before(buffer->frame.sequence, routed->in.last_sequence)) {
        STAILQ_INSERT_TAIL(&routed->in.frames, buffer, next);
        routed->in.last_sequence = buffer->frame.sequence;
        return;
    }
    while (!lb_before(buffer->frame.sequence, (*place)->frame.sequence))
        place = &STAILQ_NEXT(*place, next);
    STAILQ_NEXT(buffer, next) = *place;
    *place = buffer;
}

void lb_routed_path_arrived(lb_transport *transport, lb_frame_buffer *buffer)
{
    if (!transport->is_member_made[buffer->frame.origin]) {
        pthread_mutex_lock(&transport->sending);
        lb_peer_table_member(transport, buffer->frame.origin);
        pthread_mutex_unlock(&transport->sending);
    }
    lb_peer *peer = &transport->members[buffer->frame.origin];
    const lb_frame *frame = &buffer->frame;
    if (frame->type == LB_FRAME_UNORDERED) {
        lb_message message = {frame->tag, frame->head, frame->head_size, frame->block, 0};
        transport->config.receive(transport->config.context, peer, &message);
        lb_frame_buffer_free(buffer);
        return;
    }
    insert_sorted(&peer->routed, buffer);
    lb_merge_paths(transport, peer);
}

/* The origin learns of consumed bytes in steps of half the smallest window, so its window for this
 * rank can never stay closed while this rank has consumed everything. */
static bool deliver_next(lb_transport *transport, lb_peer *peer)
{
    lb_routed_peer *routed = &peer->routed;
    size_t size = lb_merge_take_first(transport, peer, &routed->in.frames);
    routed->in.consumed += (uint32_t)size;
    if (routed->in.consumed - routed->in.reported >= LB_MIN_WINDOW / 2) {
        routed->in.reported = routed->in.consumed;
        lb_relay_ack ack = {.rank = peer->endpoint.name.rank, .consumed = routed->in.consumed};
        lb_mailbox_post(&transport->commands, (lb_mail){.kind = LB_MAIL_CONSUMED, .ack = ack});
    }
    return size > 0;
}

static void describe(const lb_peer *peer, FILE *out)
{
    if (!lb_send_queue_is_blocked_on(peer, &lb_routed_path))
        return;
    if (peer->routed.out.waiting)
        lb_peer_describe(peer, out, "a message waits until routed frames have arrived");
    else
        lb_peer_describe(peer, out, "a message waits until it has consumed some of %u routed bytes",
                         unconsumed(peer));
}

static void init_peer(lb_peer *peer)
{
    STAILQ_INIT(&peer->routed.in.frames);
}

static void clear_peer(lb_peer *peer)
{
    lb_frame_queue_clear(&peer->routed.in.frames);
}

const lb_path_ops lb_routed_path = {.start = start,
                                    .init_peer = init_peer,
                                    .clear_peer = clear_peer,
                                    .accepts = accepts,
                                    .send_frame = send_frame,
                                    .stamp_frame = stamp_frame,
                                    .describe = describe,
                                    .deliver_next = deliver_next};
