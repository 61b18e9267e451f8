#include "clock/keeper/tcp.h"

#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "clock/keeper/reno.h"
#include "clock/keeper/tcp_header.h"
#include "common/membership.h"
#include "common/memory.h"

/* Linux's values. */
#define MIN_TIMEOUT (200 * LB_MILLISECOND)
#define MAX_TIMEOUT (120 * LB_SECOND)
#define SYN_TIMEOUT LB_SECOND
#define PROBE_SLACK (2 * LB_MILLISECOND)
#define MAX_ACKNOWLEDGEMENT_DELAY (40 * LB_MILLISECOND)
#define MAX_SYN_RETRIES 6
#define MAX_RETRIES 15

/* Beyond twice the bandwidth-delay product: a train is acknowledged only when it is whole. */
#define WINDOW_SLACK (256 * 1024)
#define RATE_SAMPLE_BYTES (16 * 1024) /* Fewer say little, unless they were faster. */
#define MAX_RIDDEN_FRAMES 4 /* An acknowledgement on a train arrives only with the last frame. */
#define BUCKETS 65536

typedef struct flow flow;

/* A packet that has been sent, until it is acknowledged and what it lost has been sent again. */
typedef struct segment {
    STAILQ_ENTRY(segment) next;
    TAILQ_ENTRY(segment) next_lossy;
    lb_delivery_tracker tracker;
    flow *flow;
    lb_packet *packet;
    uint32_t start, end; /* sequence numbers */
    uint64_t position;   /* of its first frame, among all that its flow has sent */
    uint64_t tells;      /* how far the other direction's frames had arrived when it was sent */
    uint64_t missing;    /* frames that were lost, and have yet to be sent again */
    bool is_kept;        /* on its flow's list */
    bool is_repeat;
    lb_time sent, progress_before;
    uint64_t acknowledged_before;
} segment;

/* A flow's queue at one NIC. After a change of route, its old one may still hold packets. */
typedef struct outlet {
    struct outlet *next;
    const lb_nic *nic;
    lb_nic_queue queue;
} outlet;

/* One direction of a connection. */
struct flow {
    LIST_ENTRY(flow) next;
    lb_tcp_ends ends;
    uid_t user;
    lb_tcp *tcp;
    lb_nic *nic; /* that it has used last */
    outlet *outlets;
    lb_event timer;
    lb_event delay; /* of `delayed`, a bare acknowledgement */
    lb_packet *delayed;
    STAILQ_HEAD(, segment) kept;   /* in order of sending */
    TAILQ_HEAD(, segment) lossy;   /* those with missing frames */
    uint64_t sent, arrived, heard; /* positions; the sender has heard of these arrivals */
    uint64_t recovery;             /* Losses before this position have had their effect. */
    lb_reno reno;
    unsigned segments; /* kept or under way; the flow outlives them */
    unsigned under_way;
    lb_packet *latest;                       /* the header that it sent last */
    uint32_t first, unacknowledged, highest; /* sequence numbers */
    uint32_t stamp;                          /* the latest that has been delivered */
    uint32_t lost_on; /* the directed link that last lost a frame either way */
    unsigned segment_size, window_scale, retries;
    bool has_lost, is_ack_pending, has_probed, is_closing;
    lb_time timer_began, progress, user_timeout;
    uint64_t acknowledged; /* bytes */
    lb_time round_trip, variation, min_round_trip;
    uint64_t delivery_rate;
};

struct lb_tcp {
    lb_event_queue *event_queue;
    lb_tcp_io io;
    uint64_t real_timeouts;
    bool has_lost; /* in any flow so far */
    LIST_HEAD(bucket, flow) buckets[BUCKETS];
};

static bool is_before(uint32_t one, uint32_t other)
{
    return (int32_t)(one - other) < 0;
}

static struct bucket *bucket_of(lb_tcp *tcp, lb_tcp_ends ends)
{
    uint64_t mixed = ((uint64_t)ends.local << 32 | ends.remote) * 0x9e3779b97f4a7c15U +
                     ((uint64_t)ends.local_port << 16 | ends.remote_port);
    return &tcp->buckets[(mixed * 0xbf58476d1ce4e5b9U >> 32) % BUCKETS];
}

static flow *find(lb_tcp *tcp, lb_tcp_ends ends)
{
    flow *each = NULL;
    LIST_FOREACH (each, bucket_of(tcp, ends), next)
        if (memcmp(&each->ends, &ends, sizeof ends) == 0)
            break;
    return each;
}

static bool is_opening(const flow *one)
{
    return one->unacknowledged == one->first;
}

static lb_time retransmission_timeout(const flow *one)
{
    lb_time base =
        is_opening(one) ? SYN_TIMEOUT : one->round_trip + MAX(4 * one->variation, MIN_TIMEOUT);
    return MIN(MIN(base, MAX_TIMEOUT) << one->retries, MAX_TIMEOUT);
}

/* As in Linux, a lone frame gets no probe before the retransmission timeout. */
static bool may_probe(const flow *one)
{
    const segment *first = STAILQ_FIRST(&one->kept);
    return one->has_lost && !one->has_probed && !one->retries && !is_opening(one) && first &&
           (STAILQ_NEXT(first, next) || first->packet->frames > 1);
}

static lb_time deadline_of(const flow *one)
{
    lb_time deadline = one->timer_began + (may_probe(one) ? 2 * one->round_trip + PROBE_SLACK
                                                          : retransmission_timeout(one));
    return one->user_timeout && one->retries ? MIN(deadline, one->progress + one->user_timeout)
                                             : deadline;
}

/* The timer is only ever brought forward. One that is early finds nothing to do, and moves on. */
static void arm(flow *one, lb_time now)
{
    lb_time deadline = MAX(deadline_of(one), now);
    if (deadline < lb_event_queue_time_of(one->tcp->event_queue, &one->timer))
        lb_event_queue_set(one->tcp->event_queue, &one->timer, deadline);
}

static void free_if_done(segment *one)
{
    if (one->is_kept || one->missing || one->tracker.trains)
        return;
    one->flow->segments--;
    lb_packet_release(one->packet);
    free(one);
}

static void forget_first(flow *one)
{
    segment *first = STAILQ_FIRST(&one->kept);
    STAILQ_REMOVE_HEAD(&one->kept, next);
    first->is_kept = false;
    free_if_done(first);
}

static void clear_missing(segment *one, uint64_t frames)
{
    if (one->missing && !(one->missing &= ~frames))
        TAILQ_REMOVE(&one->flow->lossy, one, next_lossy);
}

static void note_loss(segment *one, uint64_t frames, lb_time now)
{
    flow *from = one->flow;
    flow *back = find(from->tcp, lb_tcp_reversed(from->ends));
    from->has_lost = from->tcp->has_lost = true;
    from->lost_on = one->tracker.lost_on;
    if (back)
        back->lost_on = from->lost_on;
    if (one->start != one->end && is_before(from->unacknowledged, one->end)) {
        one->missing = frames;
        TAILQ_INSERT_TAIL(&from->lossy, one, next_lossy);
    } else if (one->start == one->end && !from->is_ack_pending) {
        from->is_ack_pending = true;
        from->timer_began = STAILQ_EMPTY(&from->kept) ? now : from->timer_began;
    }
    arm(from, now);
}

static void repair(flow *from, lb_time now);

static void on_delivery_ended(lb_delivery_tracker *tracker, lb_time now)
{
    segment *one = LB_CONTAINER(tracker, segment, tracker);
    flow *from = one->flow;
    from->under_way--;
    uint64_t lost = lb_packet_all_frames(one->packet) & ~tracker->delivered;
    flow *back = tracker->delivered ? find(from->tcp, lb_tcp_reversed(from->ends)) : NULL;
    if (lost)
        note_loss(one, lost, now);
    if (tracker->delivered && one->start != one->end)
        from->arrived = MAX(from->arrived, one->position + LB_MAX_TRAIN -
                                               (unsigned)__builtin_clzll(tracker->delivered));
    if (tracker->delivered && one->start == one->end && from->is_ack_pending) {
        from->is_ack_pending = false;
        from->retries = STAILQ_EMPTY(&from->kept) ? 0 : from->retries;
    }
    if (back)
        back->heard = MAX(back->heard, one->tells);
    free_if_done(one);
    if (back)
        repair(back, now);
}

static lb_nic_queue *queue_of(flow *one)
{
    outlet **place = &one->outlets;
    while (*place && (*place)->nic != one->nic)
        place = &(*place)->next;
    if (!*place) {
        *place = lb_calloc(1, sizeof **place);
        (*place)->nic = one->nic;
        lb_nic_queue_init(&(*place)->queue);
    }
    return &(*place)->queue;
}

/* Takes over the reference to the packet. */
static segment *ship(flow *from, lb_packet *packet, lb_time now)
{
    uint8_t flags = lb_tcp_header(packet)[LB_TCP_FLAGS];
    uint32_t start = lb_get32(lb_tcp_header(packet) + LB_TCP_SEQUENCE);
    uint32_t length = packet->size - packet->header + !!(flags & TH_SYN) + !!(flags & TH_FIN);
    const flow *back = find(from->tcp, lb_tcp_reversed(from->ends));
    segment *one = lb_malloc(sizeof *one);
    *one = (segment){.tracker = {.lost_on = from->nic->directed_link, .ended = on_delivery_ended},
                     .flow = from,
                     .packet = packet,
                     .start = start,
                     .end = start + length,
                     .position = from->sent,
                     .tells = back ? back->arrived : 0,
                     .sent = now};
    from->sent += packet->frames;
    from->segments++;
    from->under_way++;
    const flow *data = length || !back ? from : back;
    packet->is_bulk = data->highest - data->unacknowledged + length >= LB_DEFAULT_THRESHOLD;
    bool is_bare = length == 0 && !(flags & TH_RST);
    lb_nic_send(from->nic, is_bare ? &from->nic->acknowledgements : queue_of(from), packet,
                (lb_path_cost){0}, &one->tracker, now);
    return one;
}

static void ship_again(flow *from, lb_packet *packet, lb_time first_sent, lb_time now)
{
    packet->cause = lb_recorder_retransmission(lb_links_recorder(from->nic->links), from->lost_on,
                                               first_sent, packet->cause);
    from->nic = from->tcp->io.route(from->tcp->io.context, from->nic, from->ends.remote);
    ship(from, packet, now);
}

static void offer_again(flow *from, segment *old, unsigned first, unsigned count, lb_time now)
{
    lb_packet *packet = lb_packet_cut(old->packet, first, count);
    old->is_repeat = true;
    clear_missing(old, lb_packet_all_frames(packet) << first);
    packet->cause = old->packet->cause;
    ship_again(from, packet, old->sent, now);
}

/* Offers again the frame with this sequence number, unless it may still arrive. */
static bool offer_frame(flow *from, uint32_t sequence, lb_time now)
{
    segment *found = NULL;
    segment *each = NULL;
    STAILQ_FOREACH (each, &from->kept, next)
        if (!is_before(sequence, each->start) && is_before(sequence, each->end))
            found = each;
    if (!found || found->tracker.trains)
        return false;
    const lb_packet *packet = found->packet;
    unsigned frame = packet->frames > 1 ? (sequence - found->start) / packet->segment : 0;
    offer_again(from, found, MIN(frame, packet->frames - 1U), 1, now);
    return true;
}

/* Offers again every lost frame that was sent before one that is known to have arrived. */
static void repair(flow *from, lb_time now)
{
    for (segment *each = TAILQ_FIRST(&from->lossy), *next = NULL; each; each = next) {
        next = TAILQ_NEXT(each, next_lossy);
        while (each->missing) {
            unsigned first = (unsigned)__builtin_ctzll(each->missing);
            unsigned count = 1;
            while (first + count < LB_MAX_TRAIN && each->missing >> (first + count) & 1)
                count++;
            uint32_t end = first + count == each->packet->frames
                               ? each->end
                               : each->start + (first + count) * each->packet->segment;
            if (!is_before(from->unacknowledged, end)) {
                clear_missing(each, UINT64_MAX >> (LB_MAX_TRAIN - first - count));
                continue;
            }
            if (each->position + first >= from->heard)
                break;
            if (each->position >= from->recovery) {
                lb_reno_lose(&from->reno, from->highest - from->unacknowledged, from->segment_size);
                from->recovery = from->sent;
            }
            offer_again(from, each, first, count, now);
        }
        free_if_done(each);
    }
}

/* A segment without data, with the latest header. */
static lb_packet *bare_segment(const flow *from, uint8_t flags)
{
    lb_packet *packet = lb_packet_cut(from->latest, 0, 1);
    lb_put32(lb_tcp_header(packet) + LB_TCP_SEQUENCE, from->highest);
    lb_tcp_header(packet)[LB_TCP_FLAGS] = flags;
    lb_packet_mend_headers(packet);
    return packet;
}

static void end_delay(flow *one, bool sends, lb_time now)
{
    lb_packet *packet = one->delayed;
    one->delayed = NULL;
    lb_event_queue_set(one->tcp->event_queue, &one->delay, LB_NEVER);
    if (packet && sends)
        ship(one, packet, now);
    else
        lb_packet_release(packet);
}

static void on_delay_over(lb_event *event, lb_time now)
{
    end_delay(LB_CONTAINER(event, flow, delay), true, now);
}

/* Data that was written ahead of the clock may have been made before the waiting acknowledgement.
 */
static void take_over_acknowledgement(lb_packet *data, lb_packet *bare)
{
    uint8_t *own = lb_tcp_header(data);
    const uint8_t *newer = lb_tcp_header(bare);
    if (!is_before(lb_get32(own + LB_TCP_ACKNOWLEDGED), lb_get32(newer + LB_TCP_ACKNOWLEDGED)))
        return;
    lb_put32(own + LB_TCP_ACKNOWLEDGED, lb_get32(newer + LB_TCP_ACKNOWLEDGED));
    lb_put16(own + LB_TCP_WINDOW, lb_get16(newer + LB_TCP_WINDOW));
    lb_packet_mend_headers(data);
}

/* A prompt reply would otherwise queue behind the acknowledgement that Linux lets ride on it. So on
 * an idle link a bare one waits for its own time on the wire. Returns whether it does. */
static bool delays(flow *from, lb_packet *packet, lb_time now)
{
    bool is_idle = lb_nic_is_idle(from->nic, now);
    bool is_bare = packet->size == packet->header && lb_tcp_header(packet)[LB_TCP_FLAGS] == TH_ACK;
    bool is_second = is_bare && from->delayed; /* or a stream of them would never end the wait */
    bool is_long = packet->frames > MAX_RIDDEN_FRAMES ||
                   lb_nic_time_of(from->nic, packet->size) > MAX_ACKNOWLEDGEMENT_DELAY;
    if (from->delayed)
        take_over_acknowledgement(packet, from->delayed);
    end_delay(from, !is_idle || is_long, now);
    lb_time delay = is_bare && is_idle && !is_second ? lb_nic_time_of(from->nic, packet->size) : 0;
    if (delay) {
        from->delayed = lb_packet_retain(packet);
        lb_event_queue_set(from->tcp->event_queue, &from->delay, now + delay);
    }
    return delay;
}

static void close_flow(flow *one, lb_time now)
{
    end_delay(one, false, now);
    while (!STAILQ_EMPTY(&one->kept))
        forget_first(one);
    one->unacknowledged = one->highest;
    repair(one, now);
    one->is_ack_pending = false;
    one->is_closing = true;
    arm(one, now);
}

static void give_up(flow *one, lb_time now)
{
    lb_packet *reset = bare_segment(one, TH_RST | TH_ACK);
    lb_tcp_turn_around(reset);
    close_flow(one, now);
    one->tcp->io.reset(one->tcp->io.context, one->nic->directed_link, reset);
    lb_packet_release(reset);
}

/* A host knows the schedule, so an answer that waits for its slice is not late. */
static bool awaits_slice(const flow *one)
{
    const flow *back = find(one->tcp, lb_tcp_reversed(one->ends));
    return one->nic->rotor && TAILQ_EMPTY(&one->lossy) && !one->is_ack_pending && back &&
           back->under_way > 0 &&
           lb_rotor_carries(one->nic->rotor, one->nic->directed_link, one->latest);
}

static void time_out(flow *one, lb_time now)
{
    bool probes = may_probe(one);
    lb_time began = one->timer_began;
    one->timer_began = now;
    if (awaits_slice(one))
        return;
    if (probes) {
        one->has_probed = true;
        offer_frame(one, one->highest - 1, now);
    } else if (one->retries >= (is_opening(one) ? MAX_SYN_RETRIES : MAX_RETRIES) ||
               (one->retries && one->user_timeout && now >= one->progress + one->user_timeout &&
                !STAILQ_EMPTY(&one->kept))) {
        give_up(one, now);
    } else if (STAILQ_EMPTY(&one->kept)) {
        one->retries++; /* The lost segment may have opened the peer's window. */
        lb_packet *packet = bare_segment(one, TH_ACK);
        packet->cause = one->latest->cause;
        ship_again(one, packet, began, now);
    } else if (offer_frame(one, one->unacknowledged, now)) {
        if (!one->retries++ && !is_opening(one))
            lb_reno_time_out(&one->reno, one->highest - one->unacknowledged, one->segment_size);
        one->recovery = one->sent;
    }
}

static void free_flow(flow *one)
{
    lb_event_queue_set(one->tcp->event_queue, &one->timer, LB_NEVER);
    LIST_REMOVE(one, next);
    for (outlet *each = one->outlets, *next = NULL; each; each = next) {
        next = each->next;
        free(each);
    }
    lb_packet_release(one->latest);
    free(one);
}

static bool is_waiting(const flow *one)
{
    return !STAILQ_EMPTY(&one->kept) || one->is_ack_pending;
}

static void on_timer(lb_event *event, lb_time now)
{
    flow *one = LB_CONTAINER(event, flow, timer);
    if (is_waiting(one) && deadline_of(one) <= now)
        time_out(one, now);
    const flow *back = find(one->tcp, lb_tcp_reversed(one->ends));
    if (is_waiting(one))
        lb_event_queue_set(one->tcp->event_queue, event,
                           MAX(deadline_of(one), now + LB_MILLISECOND));
    else if (!one->is_closing || (back && !back->is_closing))
        lb_event_queue_set(one->tcp->event_queue, event, LB_NEVER);
    else if (one->segments || one->delayed)
        lb_event_queue_set(one->tcp->event_queue, event, now + MIN_TIMEOUT);
    else
        free_flow(one);
}

static flow *open_flow(lb_tcp *tcp, lb_nic *nic, lb_packet *syn, flow *old, lb_time now)
{
    if (old) { /* Its ports are in use again, so it is found no more. */
        close_flow(old, now);
        old->ends = (lb_tcp_ends){0};
    }
    uint32_t first = lb_get32(lb_tcp_header(syn) + LB_TCP_SEQUENCE);
    const uint8_t *scale = lb_tcp_option(syn, TCPOPT_WINDOW, TCPOLEN_WINDOW);
    const uint8_t *largest = lb_tcp_option(syn, TCPOPT_MAXSEG, TCPOLEN_MAXSEG);
    uint32_t number = 2 * nic->connections++;
    uid_t user = syn->user; /* No socket sends a SYN cookie. */
    if (user == LB_NO_USER)
        user = lb_tcp_user(tcp, lb_tcp_reversed(lb_tcp_ends_of(syn)));
    flow *one = lb_malloc(sizeof *one);
    *one = (flow){
        .ends = lb_tcp_ends_of(syn),
        .user = user,
        .tcp = tcp,
        .nic = nic,
        .lost_on = nic->directed_link,
        .timer = {.rank = lb_event_rank(LB_EVENT_RETRANSMISSION, nic->directed_link, number),
                  .happen = on_timer},
        .delay = {.rank = lb_event_rank(LB_EVENT_RETRANSMISSION, nic->directed_link, number + 1),
                  .happen = on_delay_over},
        .kept = STAILQ_HEAD_INITIALIZER(one->kept),
        .lossy = TAILQ_HEAD_INITIALIZER(one->lossy),
        .latest = lb_packet_new(LB_MAX_HEADER),
        .first = first,
        .unacknowledged = first,
        .highest = first,
        .segment_size = largest ? lb_get16(largest) : TCP_MSS_DEFAULT,
        .window_scale = scale ? MIN(*scale, TCP_MAX_WINSHIFT) : 0};
    LIST_INSERT_HEAD(bucket_of(tcp, one->ends), one, next);
    return one;
}

static void keep(flow *from, segment *one, lb_time now)
{
    if (STAILQ_EMPTY(&from->kept))
        from->timer_began = from->progress = now;
    one->is_kept = true;
    one->is_repeat = is_before(one->start, from->highest);
    one->progress_before = from->progress;
    one->acknowledged_before = from->acknowledged;
    from->tcp->real_timeouts += one->is_repeat;
    if (is_before(from->highest, one->end))
        from->highest = one->end;
    STAILQ_INSERT_TAIL(&from->kept, one, next);
    arm(from, now);
}

/* Both directions are freed by their timers, once both have closed. */
static void note_closing(flow *one, bool is_reset, lb_time now)
{
    flow *back = find(one->tcp, lb_tcp_reversed(one->ends));
    one->is_closing = true;
    if (is_reset)
        close_flow(one, now);
    if (back && is_reset)
        close_flow(back, now);
    if (back)
        arm(back, now);
}

void lb_tcp_send(lb_tcp *tcp, lb_nic *nic, lb_packet *packet, lb_time now)
{
    uint8_t flags = lb_tcp_header(packet)[LB_TCP_FLAGS];
    flow *from = find(tcp, lb_tcp_ends_of(packet));
    if (flags & TH_SYN) {
        if (from && !from->is_closing &&
            from->first == lb_get32(lb_tcp_header(packet) + LB_TCP_SEQUENCE))
            return; /* No setting stops the kernel from repeating it after a real second. */
        from = open_flow(tcp, nic, packet, from, now);
    }
    if (!from) {
        lb_nic_send(nic, &nic->shared, packet, (lb_path_cost){0}, NULL, now);
        return;
    }
    from->nic = nic;
    from->latest->cause = packet->cause;
    from->latest->offload = (struct virtio_net_hdr){0};
    memcpy(from->latest->bytes, packet->bytes, packet->header);
    lb_packet_parse(from->latest, packet->header);
    if (delays(from, packet, now))
        return;
    segment *one = ship(from, lb_packet_retain(packet), now);
    if (one->start != one->end && is_before(from->unacknowledged, one->end))
        keep(from, one, now);
    if (flags & (TH_FIN | TH_RST))
        note_closing(from, flags & TH_RST, now);
}

/* The estimators of RFC 6298, and Linux's sampling of the delivery rate. */
static void measure(flow *one, const segment *newest, lb_time now)
{
    lb_time sample = MAX(now - newest->sent, 1);
    one->variation =
        one->round_trip ? (3 * one->variation + llabs(one->round_trip - sample)) / 4 : sample / 2;
    one->min_round_trip = one->round_trip ? MIN(one->min_round_trip, sample) : sample;
    one->round_trip = one->round_trip ? (7 * one->round_trip + sample) / 8 : sample;
    uint64_t bytes = one->acknowledged - newest->acknowledged_before;
    uint64_t rate = (uint64_t)((double)bytes * 1e9 / (double)MAX(now - newest->progress_before, 1));
    if (bytes >= RATE_SAMPLE_BYTES || rate > one->delivery_rate)
        one->delivery_rate = rate;
}

static void acknowledge(flow *one, uint32_t sequence, lb_time now)
{
    if (!is_before(one->unacknowledged, sequence) || is_before(one->highest, sequence))
        return;
    lb_reno_acknowledge(&one->reno, sequence - one->unacknowledged);
    one->acknowledged += sequence - one->unacknowledged;
    one->unacknowledged = sequence;
    segment newest = {.is_repeat = true};
    for (segment *first; (first = STAILQ_FIRST(&one->kept)) && !is_before(sequence, first->end);) {
        newest = *first;
        forget_first(one);
    }
    if (!newest.is_repeat)
        measure(one, &newest, now);
    one->timer_began = one->progress = now;
    one->retries = 0;
    one->has_probed = false;
    repair(one, now);
    if (is_waiting(one))
        arm(one, now);
}

/* Paths are as fast one way as the other, so an acknowledgement's own path tells the data's. */
static double path_window(lb_path_cost cost)
{
    return WINDOW_SLACK + (cost.latency ? 4 * (double)cost.latency / cost.slowest_byte : 0);
}

/* A window's right edge never moves back, or the peer's own acknowledgements would be numbered from
 * before it, and be discarded. */
static void limit_window(flow *from, const flow *back, lb_packet *packet, lb_path_cost cost)
{
    /* The kernel would repair a loss by the real clock if it heard of one. */
    uint32_t beyond_holes = lb_tcp_remove_sack(packet);
    double bytes = MIN(path_window(cost), lb_reno_window(&back->reno) + beyond_holes);
    uint8_t *window = lb_tcp_header(packet) + LB_TCP_WINDOW;
    uint32_t acknowledged = lb_get32(lb_tcp_header(packet) + LB_TCP_ACKNOWLEDGED);
    uint32_t edge = acknowledged + (uint32_t)MIN(bytes, lb_get16(window) << from->window_scale);
    if (is_before(edge, back->highest))
        edge = back->highest;
    lb_put16(window, MIN(lb_get16(window), howmany(edge - acknowledged, 1U << from->window_scale)));
}

/* Bare acknowledgements overtake data at the NIC. Data whose own acknowledgement or time stamp had
 * grown too old meanwhile would be discarded, so both are brought up to what has been delivered. */
static void keep_current(flow *from, const flow *back, lb_packet *packet)
{
    uint8_t *acknowledged = lb_tcp_header(packet) + LB_TCP_ACKNOWLEDGED;
    uint8_t *stamp = lb_tcp_option(packet, TCPOPT_TIMESTAMP, TCPOLEN_TIMESTAMP);
    if (is_before(lb_get32(acknowledged), back->unacknowledged))
        lb_put32(acknowledged, back->unacknowledged);
    if (stamp && from->stamp && is_before(lb_get32(stamp), from->stamp))
        lb_put32(stamp, from->stamp);
    from->stamp = stamp ? lb_get32(stamp) : 0;
}

void lb_tcp_deliver(lb_tcp *tcp, lb_packet *packet, lb_path_cost cost, lb_time now)
{
    uint8_t flags = lb_tcp_header(packet)[LB_TCP_FLAGS];
    flow *from = find(tcp, lb_tcp_ends_of(packet));
    flow *back = find(tcp, lb_tcp_reversed(lb_tcp_ends_of(packet)));
    if (back && flags & TH_RST)
        close_flow(back, now);
    else if (back && flags & TH_ACK)
        acknowledge(back, lb_get32(lb_tcp_header(packet) + LB_TCP_ACKNOWLEDGED), now);
    /* Its checksum is not yet worked out, so it can be changed freely. */
    if (from && back && !(flags & (TH_SYN | TH_RST)) &&
        packet->offload.flags & VIRTIO_NET_HDR_F_NEEDS_CSUM) {
        keep_current(from, back, packet);
        limit_window(from, back, packet, cost);
    }
}

void lb_tcp_answer(lb_tcp *tcp, lb_tcp_query *query)
{
    flow *one = find(tcp, query->ends);
    query->is_known = one != NULL;
    if (!one)
        return;
    if (query->user_timeout >= 0)
        one->user_timeout = MIN(query->user_timeout, LB_NEVER / 4);
    query->round_trip = one->round_trip;
    query->variation = one->variation;
    query->min_round_trip = one->min_round_trip;
    query->timeout = retransmission_timeout(one);
    query->delivery_rate = one->delivery_rate;
}

uid_t lb_tcp_user(lb_tcp *tcp, lb_tcp_ends ends)
{
    const flow *one = find(tcp, ends);
    return one ? one->user : LB_NO_USER;
}

lb_time lb_tcp_repairs_until(const lb_tcp *tcp)
{
    lb_time until = 0;
    for (size_t i = 0; i < BUCKETS && tcp->has_lost; i++) {
        const flow *one = NULL;
        LIST_FOREACH (one, &tcp->buckets[i], next)
            if (one->has_lost && is_waiting(one) && retransmission_timeout(one) <= SYN_TIMEOUT)
                until = MAX(until, deadline_of(one));
    }
    return until;
}

uint64_t lb_tcp_real_timeouts(const lb_tcp *tcp)
{
    return tcp->real_timeouts;
}

lb_tcp *lb_tcp_new(lb_event_queue *event_queue, lb_tcp_io io)
{
    lb_tcp *tcp = lb_calloc(1, sizeof *tcp);
    tcp->event_queue = event_queue;
    tcp->io = io;
    return tcp;
}

void lb_tcp_free(lb_tcp *tcp)
{
    for (size_t i = 0; i < BUCKETS; i++) {
        for (flow *one = LIST_FIRST(&tcp->buckets[i]), *next = NULL; one; one = next) {
            next = LIST_NEXT(one, next);
            close_flow(one, 0);
            free_flow(one);
        }
    }
    free(tcp);
}
