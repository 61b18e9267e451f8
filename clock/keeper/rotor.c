#include "clock/keeper/rotor.h"

#include <assert.h>
#include <net/ethernet.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/queue.h>

#include "common/memory.h"

#define NO_PORT UINT32_MAX
#define MIN_PATH_BYTES (512 * 1024) /* that a path counts as holding */
#define LABEL_TYPE 0x88b5           /* IEEE's EtherType for experiments */

/* A packet, from when its sender queues it until its destination has it. */
typedef struct held_packet {
    STAILQ_ENTRY(held_packet) next;
    lb_packet *packet;
    lb_rotor_sender sender;
    struct stream *stream; /* NULL for an acknowledgement */
    uint32_t from, to;
    uint32_t last_link;          /* to the port that has its address */
    uint64_t settled, delivered; /* frames that are no longer under way, and those not lost */
    lb_activity_id cause;        /* of the latest arrival */
} held_packet;

typedef STAILQ_HEAD(, held_packet) held_packets;

typedef enum { /* in the order in which they are served */
    RELAYED,
    ACKNOWLEDGEMENT,
    OWN,
} run_class;

/* Consecutive frames of a packet that wait at a host. */
typedef struct run {
    STAILQ_ENTRY(run) next;
    held_packet *held;
    unsigned first, end;
    lb_time since;
    lb_activity_id cause;
    run_class class;
} run;

typedef STAILQ_HEAD(, run) run_queue;

/* The data of one connection to one host. It lasts while it has unfinished packets. */
typedef struct stream {
    TAILQ_ENTRY(stream) next;
    const void *connection;
    run_queue waiting;
    held_packets unfinished; /* in the order of sending */
} stream;

/* A virtual output queue: what one host has for another. */
typedef struct {
    run_queue relayed, acknowledgements;
    TAILQ_HEAD(, stream) streams; /* They take turns, and a new one goes first. */
    uint64_t own_bytes, bytes;    /* All bytes include those that are on their way to be relayed. */
    uint32_t *slices;             /* in which the two meet, rising; once for each circuit */
    uint32_t meetings;
    lb_time lit; /* in all of those */
} output_queue;

typedef struct {
    lb_event event;
    lb_rotor *rotor;
    uint32_t host, directed_link;
    uint32_t cursor; /* the destination whose frames it has last offered to a partner */
} port;

struct lb_rotor {
    const lb_topology *topology;
    lb_event_queue *event_queue;
    lb_links *links;
    lb_link_counters *counters;
    uint32_t hosts, port_count;
    port *ports;          /* host by host */
    output_queue *queues; /* by host, and then by destination */
    uint64_t *own_bytes;  /* by host */
    held_packets finished;
    lb_event delivery; /* of the first of those */

    uint32_t slices, bank;
    lb_time shortest, cycle, epoch;
    lb_time *ends; /* of each slice, from the start of its cycle */
    bool is_two_hop;
    uint32_t *partners; /* by slice and then by port: the port at the other end, or NO_PORT */
    lb_packet *labels[2 * LB_MAX_SLICES + 1]; /* by tag */
};

/* Frames on their way from one port to another. */
typedef struct {
    lb_burst burst;
    lb_rotor *rotor;
    held_packet *held;
    uint32_t receiver;
    unsigned first, end;
} flight;

static output_queue *queue_of(const lb_rotor *rotor, uint32_t from, uint32_t to)
{
    return &rotor->queues[from * rotor->hosts + to];
}

static port *first_port(const lb_rotor *rotor, uint32_t host)
{
    return &rotor->ports[host * rotor->topology->optical.ports];
}

static uint64_t frames_between(unsigned first, unsigned end)
{
    return UINT64_MAX >> (LB_MAX_TRAIN - (end - first)) << first;
}

static uint32_t bytes_between(const lb_packet *packet, unsigned first, unsigned end)
{
    return (end - first - 1) * lb_packet_frame_size(packet, first) +
           lb_packet_frame_size(packet, end - 1);
}

static double byte_time_of(const port *one)
{
    return lb_link_byte_time(lb_links_parameters(one->rotor->links, one->directed_link));
}

/* The calendar. A turn is a slice with the dark time before it, and turns count from the epoch. */

static int64_t turn_at(const lb_rotor *rotor, lb_time time)
{
    lb_time since = MAX(time - rotor->epoch, 0);
    lb_time within = since % rotor->cycle;
    uint32_t low = 0;
    for (uint32_t high = rotor->slices - 1; low < high;) {
        uint32_t middle = (low + high) / 2;
        if (rotor->ends[middle] <= within)
            low = middle + 1;
        else
            high = middle;
    }
    return since / rotor->cycle * rotor->slices + low;
}

static lb_time end_of(const lb_rotor *rotor, int64_t turn)
{
    return rotor->epoch + turn / rotor->slices * rotor->cycle + rotor->ends[turn % rotor->slices];
}

static lb_time length_of(const lb_rotor *rotor, int64_t turn)
{
    assert(rotor->slices > 0);
    const lb_time *end = &rotor->ends[turn % rotor->slices];
    return *end - (end > rotor->ends ? end[-1] : 0) - rotor->topology->optical.setup;
}

/* When the dark time is over. */
static lb_time start_of(const lb_rotor *rotor, int64_t turn)
{
    return end_of(rotor, turn) - length_of(rotor, turn);
}

static const port *partner_of(const port *one, int64_t turn)
{
    const lb_rotor *rotor = one->rotor;
    uint32_t partner =
        rotor->partners[turn % rotor->slices * rotor->port_count + (one - rotor->ports)];
    return partner == NO_PORT ? NULL : &rotor->ports[partner];
}

/* From 1 to a whole cycle. */
static uint32_t turns_until(const lb_rotor *rotor, int64_t turn, uint32_t slice)
{
    return (uint32_t)((slice + rotor->slices - 1 - turn % rotor->slices) % rotor->slices) + 1;
}

static run_queue *first_own(const output_queue *ahead)
{
    stream *each = NULL;
    TAILQ_FOREACH (each, &ahead->streams, next)
        if (!STAILQ_EMPTY(&each->waiting))
            return &each->waiting;
    return NULL;
}

static run_queue *first_waiting(output_queue *ahead)
{
    if (!STAILQ_EMPTY(&ahead->relayed))
        return &ahead->relayed;
    return STAILQ_EMPTY(&ahead->acknowledgements) ? first_own(ahead) : &ahead->acknowledgements;
}

/* Sets the port's event for the first slice from this turn on in which it may have work. */
static void wake(port *one, int64_t turn, lb_time now)
{
    lb_rotor *rotor = one->rotor;
    bool may_hand_over = rotor->is_two_hop && rotor->own_bytes[one->host] > 0;
    lb_time due = LB_NEVER;
    for (int64_t last = turn + rotor->slices; turn < last && due == LB_NEVER; turn++) {
        const port *partner = partner_of(one, turn);
        if (partner && (may_hand_over || first_waiting(queue_of(rotor, one->host, partner->host))))
            due = MAX(MAX(start_of(rotor, turn), now),
                      lb_links_free_at(rotor->links, one->directed_link));
    }
    lb_event_queue_set(rotor->event_queue, &one->event, due);
}

static void wake_host(lb_rotor *rotor, uint32_t host, lb_time now)
{
    for (uint32_t i = 0; i < rotor->topology->optical.ports; i++)
        wake(first_port(rotor, host) + i, turn_at(rotor, now), now);
}

/* Receiving. */

static bool is_settled(const held_packet *one)
{
    return one->settled == lb_packet_all_frames(one->packet);
}

static void finish(lb_rotor *rotor, held_packet *one, lb_activity_id cause, lb_time now)
{
    one->cause = cause;
    STAILQ_INSERT_TAIL(&rotor->finished, one, next);
    lb_event_queue_set(rotor->event_queue, &rotor->delivery, now);
}

/* Those of the frames that have not been delivered are lost. */
static void settle(lb_rotor *rotor, held_packet *one, uint64_t frames, lb_time now)
{
    one->settled |= frames;
    if (!one->stream) {
        finish(rotor, one, one->cause, now);
        return;
    }
    held_packets *queue = &one->stream->unfinished;
    for (held_packet *first; (first = STAILQ_FIRST(queue)) && is_settled(first);) {
        STAILQ_REMOVE_HEAD(queue, next);
        finish(rotor, first, one->cause, now);
    }
    if (!STAILQ_EMPTY(queue))
        return;
    TAILQ_REMOVE(&queue_of(rotor, one->from, one->to)->streams, one->stream, next);
    free(one->stream);
}

/* TCP's window is to cover what the pair can send while an acknowledgement waits for its slice. It
 * is also kept above the transport's window, because a sender that it holds back cuts its packets
 * ever smaller, and their acknowledgements then take a part of each slice. */
static lb_path_cost cost_of(const lb_rotor *rotor, const held_packet *one)
{
    const lb_link_parameters *link = lb_links_parameters(rotor->links, one->last_link);
    lb_time lit = rotor->is_two_hop ? rotor->cycle * rotor->topology->optical.ports
                                    : queue_of(rotor, one->from, one->to)->lit;
    double byte_time = lb_link_byte_time(link);
    return (lb_path_cost){MAX(lit, (lb_time)(MIN_PATH_BYTES * byte_time)) +
                              2 * (link->delay + link->jitter),
                          byte_time};
}

/* One at a time, since the timekeeper looks at the effects of each. */
static void deliver(lb_event *event, lb_time now)
{
    lb_rotor *rotor = LB_CONTAINER(event, lb_rotor, delivery);
    held_packet *one = STAILQ_FIRST(&rotor->finished);
    STAILQ_REMOVE_HEAD(&rotor->finished, next);
    lb_event_queue_set(rotor->event_queue, event, STAILQ_EMPTY(&rotor->finished) ? LB_NEVER : now);
    if (one->delivered) {
        if (lb_recorder_is_on(lb_links_recorder(rotor->links)))
            lb_recorder_delivery(lb_links_recorder(rotor->links), one->to, one->cause, now);
        lb_links_deliver(rotor->links, one->last_link, one->packet, one->delivered,
                         cost_of(rotor, one), NULL, now);
    }
    lb_delivery_tracker *tracker = one->sender.tracker;
    if (tracker)
        tracker->delivered |= one->delivered;
    lb_packet_release(one->packet);
    free(one);
    if (tracker && --tracker->trains == 0)
        tracker->ended(tracker, now);
}

/* Queueing. */

static void count_waiting(lb_rotor *rotor, uint32_t host, uint32_t to, run_class class,
                          int64_t bytes)
{
    output_queue *ahead = queue_of(rotor, host, to);
    ahead->bytes += (uint64_t)bytes;
    ahead->own_bytes += class == OWN ? (uint64_t)bytes : 0;
    rotor->own_bytes[host] += class == OWN ? (uint64_t)bytes : 0;
    lb_links_add_backlog(rotor->links, first_port(rotor, host)->directed_link, bytes);
}

static void enqueue(lb_rotor *rotor, uint32_t host, run frames)
{
    run *fresh = lb_malloc(sizeof *fresh);
    *fresh = frames;
    uint32_t to = frames.held->to;
    output_queue *ahead = queue_of(rotor, host, to);
    run_queue *queue = frames.class == OWN       ? &frames.held->stream->waiting
                       : frames.class == RELAYED ? &ahead->relayed
                                                 : &ahead->acknowledgements;
    STAILQ_INSERT_TAIL(queue, fresh, next);
    count_waiting(rotor, host, to, frames.class,
                  bytes_between(frames.held->packet, frames.first, frames.end));
}

/* Takes the frames before `end` out of the first run of one of the host's queues. */
static void dequeue(lb_rotor *rotor, uint32_t host, run_queue *queue, unsigned end)
{
    run *first = STAILQ_FIRST(queue);
    const held_packet *one = first->held;
    run_class class = first->class;
    if (class == OWN) {
        TAILQ_REMOVE(&queue_of(rotor, host, one->to)->streams, one->stream, next);
        TAILQ_INSERT_TAIL(&queue_of(rotor, host, one->to)->streams, one->stream, next);
    }
    count_waiting(rotor, host, one->to, class,
                  -(int64_t)bytes_between(one->packet, first->first, end));
    first->first = end;
    if (end < first->end)
        return;
    if (class != RELAYED && one->sender.queued_bytes)
        *one->sender.queued_bytes -= one->packet->size;
    STAILQ_REMOVE_HEAD(queue, next);
    free(first);
}

static void note_loss(const held_packet *one, uint32_t directed_link)
{
    if (one->sender.tracker)
        one->sender.tracker->lost_on = directed_link;
}

static void drop_first(lb_rotor *rotor, uint32_t host, run_queue *queue, lb_time now)
{
    run lost = *STAILQ_FIRST(queue);
    uint32_t directed_link = first_port(rotor, host)->directed_link;
    if (lost.held->packet->size > lost.held->packet->header) /* not a connection's last word */
        rotor->counters[directed_link].drops += lost.end - lost.first;
    note_loss(lost.held, directed_link);
    dequeue(rotor, host, queue, lost.end);
    settle(rotor, lost.held, frames_between(lost.first, lost.end), now);
}

static void drop_if_unjoined(lb_rotor *rotor, uint32_t host, uint32_t to, lb_time now)
{
    output_queue *ahead = queue_of(rotor, host, to);
    for (run_queue *queue; !ahead->meetings && (queue = first_waiting(ahead));)
        drop_first(rotor, host, queue, now);
}

static void hold_for_relaying(const flight *landed, lb_time now)
{
    lb_rotor *rotor = landed->rotor;
    held_packet *one = landed->held;
    output_queue *ahead = queue_of(rotor, landed->receiver, one->to);
    ahead->bytes -= bytes_between(one->packet, landed->first, landed->end);
    for (unsigned first = landed->first, end = 0; first < landed->end; first = end + 1) {
        for (end = first; end < landed->end && landed->burst.tracker.delivered >> end & 1;)
            end++;
        if (end > first)
            enqueue(rotor, landed->receiver,
                    (run){{0}, one, first, end, now, landed->burst.cause, RELAYED});
    }
    drop_if_unjoined(rotor, landed->receiver, one->to, now);
    if (ahead->meetings)
        wake_host(rotor, landed->receiver, now);
}

static void land(lb_delivery_tracker *tracker, lb_time now)
{
    flight *landed = LB_CONTAINER(tracker, flight, burst.tracker);
    held_packet *one = landed->held;
    uint64_t frames = frames_between(landed->first, landed->end);
    uint64_t lost = frames & ~tracker->delivered;
    if (lost)
        note_loss(one, tracker->lost_on);
    if (landed->receiver == one->to) {
        one->delivered |= tracker->delivered;
        one->cause = tracker->delivered ? landed->burst.cause : one->cause;
        settle(landed->rotor, one, frames, now);
    } else {
        if (lost)
            settle(landed->rotor, one, lost, now);
        hold_for_relaying(landed, now);
    }
    free(landed);
}

/* Sending. */

/* All that an optical switch goes by is the slice, so it is asked about an empty tagged frame. */
static lb_packet *label_of(lb_rotor *rotor, int64_t turn)
{
    uint32_t tag = lb_schedule_tag(rotor->bank, (uint32_t)(turn % rotor->slices));
    if (rotor->labels[tag])
        return rotor->labels[tag];
    lb_packet *label = lb_packet_new(ETH_ZLEN);
    memset(label->bytes, 0, ETH_ZLEN);
    label->bytes[0] = label->bytes[ETH_ALEN] = 2; /* locally administered addresses */
    lb_put16(label->bytes + ETHER_HDR_LEN - 2, ETHERTYPE_VLAN);
    lb_put16(label->bytes + ETHER_HDR_LEN, tag);
    lb_put16(label->bytes + ETHER_HDR_LEN + 2, LABEL_TYPE);
    lb_packet_parse(label, ETH_ZLEN);
    return rotor->labels[tag] = label;
}

/* A port's chance to send. */
typedef struct {
    port *from;
    const port *to;
    int64_t turn;
    lb_time now;
    double room; /* bytes that it can still send in the slice */
} opening;

/* Sends as many frames of the queue's first run as have so many bytes. Returns whether any do. */
static bool send_from(const opening *open, run_queue *queue, double bytes)
{
    lb_rotor *rotor = open->from->rotor;
    run head = *STAILQ_FIRST(queue);
    lb_packet *packet = head.held->packet;
    unsigned end = head.first;
    while (end < head.end && (bytes -= lb_packet_frame_size(packet, end)) >= 0)
        end++;
    if (end == head.first)
        return false;
    uint32_t directed_link = open->from->directed_link;
    lb_time lit = start_of(rotor, open->turn);
    flight *leaving = lb_malloc(sizeof *leaving);
    *leaving = (flight){
        .burst = {.tracker = {.lost_on = directed_link, .ended = land},
                  .label = label_of(rotor, open->turn),
                  .last_link = open->to->directed_link ^ 1,
                  .since = MAX(head.since, lit),
                  .cause = head.since >= lit
                               ? head.cause
                               : lb_recorder_slice_wait(lb_links_recorder(rotor->links),
                                                        directed_link, head.since, head.cause)},
        .rotor = rotor,
        .held = head.held,
        .receiver = open->to->host,
        .first = head.first,
        .end = end};
    if (open->to->host != head.held->to)
        queue_of(rotor, open->to->host, head.held->to)->bytes +=
            bytes_between(packet, head.first, end);
    dequeue(rotor, open->from->host, queue, end);
    lb_links_send_burst(rotor->links, directed_link, packet, head.first, end, &leaving->burst,
                        open->now);
    return true;
}

static bool has_failed_port(const lb_rotor *rotor, uint32_t host)
{
    for (uint32_t i = 0; i < rotor->topology->optical.ports; i++)
        if (lb_links_is_down(rotor->links, first_port(rotor, host)[i].directed_link))
            return true;
    return false;
}

/* Infinite on a link without a limit. A nanosecond is kept for the link's rounding. */
static double bytes_in(const port *one, lb_time time)
{
    return (double)MAX(time - 1, 0) / byte_time_of(one);
}

/* The bytes for a third host that the partner has room for, and would deliver no later than the
 * sender's own slices. */
static double worth_handing_over(const opening *open, uint32_t to)
{
    const lb_rotor *rotor = open->from->rotor;
    const output_queue *own = queue_of(rotor, open->from->host, to);
    const output_queue *onward = queue_of(rotor, open->to->host, to);
    double room = bytes_in(open->to, rotor->shortest) - (double)onward->bytes;
    if (!own->own_bytes || !onward->meetings || room <= 0)
        return 0;
    uint32_t soonest = rotor->slices;
    for (uint32_t i = 0; i < onward->meetings; i++)
        soonest = MIN(soonest, turns_until(rotor, open->turn, onward->slices[i]));
    double left = (double)own->bytes;
    for (uint32_t i = 0; i < own->meetings && left > 0; i++)
        if (turns_until(rotor, open->turn, own->slices[i]) <= soonest)
            left -= bytes_in(open->from, length_of(rotor, own->slices[i]));
    return left > 0
               ? MIN(room,
                     left + lb_packet_frame_size(STAILQ_FIRST(first_own(own))->held->packet, 0))
               : 0;
}

/* The destinations take turns. */
static bool hand_over(const opening *open)
{
    port *from = open->from;
    lb_rotor *rotor = from->rotor;
    if (!rotor->is_two_hop || !rotor->own_bytes[from->host] ||
        has_failed_port(rotor, open->to->host) ||
        lb_links_is_down(rotor->links, from->directed_link))
        return false;
    for (uint32_t step = 1; step <= rotor->hosts; step++) {
        uint32_t to = (from->cursor + step) % rotor->hosts;
        double bytes = worth_handing_over(open, to);
        if (bytes > 0 &&
            send_from(open, first_own(queue_of(rotor, from->host, to)), MIN(bytes, open->room))) {
            from->cursor = to;
            return true;
        }
    }
    return false;
}

/* A frame can be too long for a whole slice only once the link's rate has been lowered. */
static bool use(const opening *open)
{
    lb_rotor *rotor = open->from->rotor;
    run_queue *queue = first_waiting(queue_of(rotor, open->from->host, open->to->host));
    if (!queue)
        return hand_over(open);
    const run *head = STAILQ_FIRST(queue);
    if (lb_packet_frame_size(head->held->packet, head->first) <=
        bytes_in(open->from, rotor->shortest))
        return send_from(open, queue, open->room);
    drop_first(rotor, open->from->host, queue, open->now);
    return true;
}

static void transmit(lb_event *event, lb_time now)
{
    port *from = LB_CONTAINER(event, port, event);
    lb_rotor *rotor = from->rotor;
    int64_t turn = turn_at(rotor, now);
    opening open = {from, partner_of(from, turn), turn, now,
                    bytes_in(from, end_of(rotor, turn) - now)};
    bool is_early =
        now < start_of(rotor, turn) || now < lb_links_free_at(rotor->links, from->directed_link);
    bool goes_on = is_early || (open.to && use(&open));
    wake(from, turn + !goes_on, now);
}

/* The directed link to the port that has this address, or LB_NO_DIRECTED_LINK. */
static uint32_t link_to(const lb_rotor *rotor, const lb_packet *packet)
{
    uint32_t offset = lb_get32(packet->bytes + packet->ip + LB_IP_DESTINATION) - LB_OPTICAL_NETWORK;
    uint32_t number = offset >> (32 - LB_NETWORK_PREFIX);
    uint32_t host = (offset & UINT16_MAX) - 1;
    return number < rotor->topology->optical.ports && host < rotor->hosts
               ? first_port(rotor, host)[number].directed_link ^ 1
               : LB_NO_DIRECTED_LINK;
}

static uint32_t host_on(const lb_rotor *rotor, uint32_t directed_link)
{
    return rotor->topology->links[directed_link / 2].lower.node;
}

bool lb_rotor_carries(const lb_rotor *rotor, uint32_t directed_link, const lb_packet *packet)
{
    uint32_t last_link = rotor->slices && packet->ip ? link_to(rotor, packet) : LB_NO_DIRECTED_LINK;
    return last_link != LB_NO_DIRECTED_LINK &&
           queue_of(rotor, host_on(rotor, directed_link), host_on(rotor, last_link))->meetings;
}

static stream *stream_of(output_queue *ahead, const void *connection)
{
    stream *each = NULL;
    TAILQ_FOREACH (each, &ahead->streams, next)
        if (each->connection == connection)
            return each;
    each = lb_calloc(1, sizeof *each);
    each->connection = connection;
    STAILQ_INIT(&each->waiting);
    STAILQ_INIT(&each->unfinished);
    TAILQ_INSERT_HEAD(&ahead->streams, each, next);
    return each;
}

void lb_rotor_send(lb_rotor *rotor, lb_rotor_sender sender, lb_packet *packet, lb_time now)
{
    uint32_t last_link = link_to(rotor, packet);
    held_packet *fresh = lb_malloc(sizeof *fresh);
    *fresh = (held_packet){.packet = lb_packet_retain(packet),
                           .sender = sender,
                           .from = host_on(rotor, sender.directed_link),
                           .to = host_on(rotor, last_link),
                           .last_link = last_link};
    if (sender.tracker)
        sender.tracker->trains++;
    if (sender.queued_bytes)
        *sender.queued_bytes += packet->size;
    if (sender.connection) {
        fresh->stream = stream_of(queue_of(rotor, fresh->from, fresh->to), sender.connection);
        STAILQ_INSERT_TAIL(&fresh->stream->unfinished, fresh, next);
    }
    enqueue(rotor, fresh->from,
            (run){{0},
                  fresh,
                  0,
                  packet->frames,
                  now,
                  packet->cause,
                  sender.connection ? OWN : ACKNOWLEDGEMENT});
    rotor->epoch = rotor->epoch == LB_NEVER ? now : rotor->epoch;
    wake_host(rotor, fresh->from, now);
}

/* Changing the schedule. */

static void add_circuit(lb_rotor *rotor, const lb_scheduled_circuit *circuit)
{
    uint32_t ends[2];
    for (size_t end = 0; end < 2; end++)
        ends[end] = circuit->hosts[end] * rotor->topology->optical.ports + circuit->ports[end];
    for (size_t end = 0; end < 2; end++) {
        output_queue *ahead = queue_of(rotor, circuit->hosts[end], circuit->hosts[!end]);
        ahead->slices = lb_realloc(ahead->slices, ahead->meetings + 1, sizeof *ahead->slices);
        ahead->slices[ahead->meetings++] = circuit->slice;
        ahead->lit += length_of(rotor, circuit->slice);
        rotor->partners[circuit->slice * rotor->port_count + ends[end]] = ends[!end];
    }
}

/* Only a cluster that comes to have a schedule pays for them. */
static void make_queues(lb_rotor *rotor)
{
    rotor->queues = lb_calloc((size_t)rotor->hosts * rotor->hosts, sizeof *rotor->queues);
    for (output_queue *each = rotor->queues; each < queue_of(rotor, rotor->hosts, 0); each++) {
        TAILQ_INIT(&each->streams);
        STAILQ_INIT(&each->relayed);
        STAILQ_INIT(&each->acknowledgements);
    }
}

void lb_rotor_start(lb_rotor *rotor, const lb_circuit_schedule *schedule, uint32_t bank,
                    lb_time now)
{
    if (!rotor->queues)
        make_queues(rotor);
    rotor->slices = schedule->slices;
    rotor->bank = bank;
    rotor->shortest = LB_MAX_SLICE;
    rotor->cycle = 0;
    rotor->ends = lb_realloc(rotor->ends, rotor->slices + 1, sizeof *rotor->ends);
    for (uint32_t slice = 0; slice < rotor->slices; slice++) {
        lb_time length = schedule->lengths[slice] * schedule->slice;
        rotor->shortest = MIN(rotor->shortest, length);
        rotor->ends[slice] = rotor->cycle += rotor->topology->optical.setup + length;
    }
    rotor->is_two_hop = schedule->forwarding == LB_FORWARD_TWO_HOP;
    size_t entries = (size_t)rotor->slices * rotor->port_count;
    rotor->partners = lb_realloc(rotor->partners, entries + 1, sizeof *rotor->partners);
    for (size_t i = 0; i < entries; i++)
        rotor->partners[i] = NO_PORT;
    for (output_queue *each = rotor->queues; each < queue_of(rotor, rotor->hosts, 0); each++)
        each->lit = each->meetings = 0;
    for (size_t i = 0; i < schedule->circuit_count; i++)
        add_circuit(rotor, &schedule->circuits[i]);
    rotor->epoch = now;
    for (port *each = rotor->ports; each < rotor->ports + rotor->port_count; each++) {
        rotor->epoch = MAX(rotor->epoch, lb_links_free_at(rotor->links, each->directed_link));
        each->cursor = 0;
        lb_event_queue_set(rotor->event_queue, &each->event, LB_NEVER);
    }
    for (uint32_t host = 0; host < rotor->hosts && now != LB_NEVER; host++) {
        for (uint32_t to = 0; to < rotor->hosts; to++)
            drop_if_unjoined(rotor, host, to, now);
        if (rotor->slices)
            wake_host(rotor, host, now);
    }
}

void lb_rotor_forward_directly(lb_rotor *rotor)
{
    rotor->is_two_hop = false;
}

lb_rotor *lb_rotor_new(const lb_topology *topology, lb_event_queue *event_queue, lb_links *links,
                       lb_link_counters *counters)
{
    lb_rotor *rotor = lb_calloc(1, sizeof *rotor);
    uint32_t first_link = 2 * (uint32_t)topology->optical.first_link;
    rotor->topology = topology;
    rotor->event_queue = event_queue;
    rotor->links = links;
    rotor->counters = counters;
    rotor->hosts = topology->host_count;
    rotor->port_count = topology->host_count * topology->optical.ports;
    rotor->ports = lb_calloc(rotor->port_count, sizeof *rotor->ports);
    rotor->own_bytes = lb_calloc(rotor->hosts, sizeof *rotor->own_bytes);
    rotor->delivery =
        (lb_event){.rank = lb_event_rank(LB_EVENT_ARRIVAL, first_link, 1), .happen = deliver};
    STAILQ_INIT(&rotor->finished);
    for (uint32_t i = 0; i < rotor->port_count; i++)
        rotor->ports[i] =
            (port){.event = {.rank = lb_event_rank(LB_EVENT_TRANSMISSION, first_link + 2 * i, 1),
                             .happen = transmit},
                   .rotor = rotor,
                   .host = i / topology->optical.ports,
                   .directed_link = first_link + 2 * i};
    return rotor;
}

void lb_rotor_free(lb_rotor *rotor)
{
    for (size_t i = 0; rotor->queues && i < (size_t)rotor->hosts * rotor->hosts; i++)
        free(rotor->queues[i].slices);
    for (size_t tag = 0; tag < LB_COUNT(rotor->labels); tag++)
        lb_packet_release(rotor->labels[tag]);
    free(rotor->queues);
    free(rotor->partners);
    free(rotor->ends);
    free(rotor->own_bytes);
    free(rotor->ports);
    free(rotor);
}
