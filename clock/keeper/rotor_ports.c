#include "clock/keeper/rotor_ports.h"

#include <net/ethernet.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "clock/keeper/rotor_calendar.h"
#include "clock/keeper/rotor_queues.h"
#include "common/memory.h"

#define LABEL_TYPE 0x88b5 /* IEEE's EtherType for experiments */

/* Frames on their way from one port to another. */
typedef struct {
    lb_burst burst;
    lb_rotor *rotor;
    lb_held_packet *held;
    uint32_t receiver;
    unsigned first, end;
} flight;

static double byte_time_of(const lb_rotor_port *one)
{
    return lb_link_byte_time(lb_links_parameters(one->rotor->links, one->directed_link));
}

/* Sets the port's event for the first slice from this turn on in which it may have work. */
static void wake(lb_rotor_port *one, int64_t turn, lb_time now)
{
    lb_rotor *rotor = one->rotor;
    bool may_hand_over = rotor->is_two_hop && rotor->own_bytes[one->host] > 0;
    lb_time due = LB_NEVER;
    for (int64_t last = turn + rotor->slices; turn < last && due == LB_NEVER; turn++) {
        const lb_rotor_port *partner = lb_rotor_partner(one, turn);
        if (partner && (may_hand_over ||
                        lb_rotor_first_waiting(lb_rotor_queue(rotor, one->host, partner->host))))
            due = MAX(MAX(lb_rotor_start_of(rotor, turn), now),
                      lb_links_free_at(rotor->links, one->directed_link));
    }
    lb_event_queue_set(rotor->event_queue, &one->event, due);
}

void lb_rotor_wake_host(lb_rotor *rotor, uint32_t host, lb_time now)
{
    for (uint32_t i = 0; i < rotor->topology->optical.ports; i++)
        wake(lb_rotor_first_port(rotor, host) + i, lb_rotor_turn_at(rotor, now), now);
}

static void hold_for_relaying(const flight *landed, lb_time now)
{
    lb_rotor *rotor = landed->rotor;
    lb_held_packet *one = landed->held;
    lb_output_queue *ahead = lb_rotor_queue(rotor, landed->receiver, one->to);
    ahead->bytes -= lb_bytes_between(one->packet, landed->first, landed->end);
    for (unsigned first = landed->first, end = 0; first < landed->end; first = end + 1) {
        for (end = first; end < landed->end && landed->burst.tracker.delivered >> end & 1;)
            end++;
        if (end > first)
            lb_rotor_enqueue(
                rotor, landed->receiver,
                (lb_frame_run){{0}, one, first, end, now, landed->burst.cause, LB_RUN_RELAYED});
    }
    lb_rotor_drop_if_unjoined(rotor, landed->receiver, one->to, now);
    if (ahead->meetings)
        lb_rotor_wake_host(rotor, landed->receiver, now);
}

static void land(lb_delivery_tracker *tracker, lb_time now)
{
    flight *landed = LB_CONTAINER(tracker, flight, burst.tracker);
    lb_held_packet *one = landed->held;
    uint64_t frames = lb_frames_between(landed->first, landed->end);
    uint64_t lost = frames & ~tracker->delivered;
    if (lost)
        lb_rotor_note_loss(one, tracker->lost_on);
    if (landed->receiver == one->to) {
        one->delivered |= tracker->delivered;
        one->cause = tracker->delivered ? landed->burst.cause : one->cause;
        lb_rotor_settle(landed->rotor, one, frames, now);
    } else {
        if (lost)
            lb_rotor_settle(landed->rotor, one, lost, now);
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
    lb_rotor_port *from;
    const lb_rotor_port *to;
    int64_t turn;
    lb_time now;
    double room; /* bytes that it can still send in the slice */
} opening;

/* Sends as many frames of the queue's first run as have so many bytes. Returns whether any do. */
static bool send_from(const opening *open, lb_run_queue *queue, double bytes)
{
    lb_rotor *rotor = open->from->rotor;
    lb_frame_run head = *STAILQ_FIRST(queue);
    lb_packet *packet = head.held->packet;
    unsigned end = head.first;
    while (end < head.end && (bytes -= lb_packet_frame_size(packet, end)) >= 0)
        end++;
    if (end == head.first)
        return false;
    uint32_t directed_link = open->from->directed_link;
    lb_time lit = lb_rotor_start_of(rotor, open->turn);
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
        lb_rotor_queue(rotor, open->to->host, head.held->to)->bytes +=
            lb_bytes_between(packet, head.first, end);
    lb_rotor_dequeue(rotor, open->from->host, queue, end);
    lb_links_send_burst(rotor->links, directed_link, packet, head.first, end, &leaving->burst,
                        open->now);
    return true;
}

static bool has_failed_port(const lb_rotor *rotor, uint32_t host)
{
    for (uint32_t i = 0; i < rotor->topology->optical.ports; i++)
        if (lb_links_is_down(rotor->links, lb_rotor_first_port(rotor, host)[i].directed_link))
            return true;
    return false;
}

/* Infinite on a link without a limit. A nanosecond is kept for the link's rounding. */
static double bytes_in(const lb_rotor_port *one, lb_time time)
{
    return (double)MAX(time - 1, 0) / byte_time_of(one);
}

/* The bytes for a third host that the partner has room for, and would deliver no later than the
 * sender's own slices. */
static double worth_handing_over(const opening *open, uint32_t to)
{
    const lb_rotor *rotor = open->from->rotor;
    const lb_output_queue *own = lb_rotor_queue(rotor, open->from->host, to);
    const lb_output_queue *onward = lb_rotor_queue(rotor, open->to->host, to);
    double room = bytes_in(open->to, rotor->shortest) - (double)onward->bytes;
    if (!own->own_bytes || !onward->meetings || room <= 0)
        return 0;
    uint32_t soonest = rotor->slices;
    for (uint32_t i = 0; i < onward->meetings; i++)
        soonest = MIN(soonest, lb_rotor_turns_until(rotor, open->turn, onward->slices[i]));
    double left = (double)own->bytes;
    for (uint32_t i = 0; i < own->meetings && left > 0; i++)
        if (lb_rotor_turns_until(rotor, open->turn, own->slices[i]) <= soonest)
            left -= bytes_in(open->from, lb_rotor_length_of(rotor, own->slices[i]));
    return left > 0 ? MIN(room, left + lb_packet_frame_size(
                                           STAILQ_FIRST(lb_rotor_first_own(own))->held->packet, 0))
                    : 0;
}

/* The destinations take turns. */
static bool hand_over(const opening *open)
{
    lb_rotor_port *from = open->from;
    lb_rotor *rotor = from->rotor;
    if (!rotor->is_two_hop || !rotor->own_bytes[from->host] ||
        has_failed_port(rotor, open->to->host) ||
        lb_links_is_down(rotor->links, from->directed_link))
        return false;
    for (uint32_t step = 1; step <= rotor->hosts; step++) {
        uint32_t to = (from->cursor + step) % rotor->hosts;
        double bytes = worth_handing_over(open, to);
        if (bytes > 0 && send_from(open, lb_rotor_first_own(lb_rotor_queue(rotor, from->host, to)),
                                   MIN(bytes, open->room))) {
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
    lb_run_queue *queue =
        lb_rotor_first_waiting(lb_rotor_queue(rotor, open->from->host, open->to->host));
    if (!queue)
        return hand_over(open);
    const lb_frame_run *head = STAILQ_FIRST(queue);
    if (lb_packet_frame_size(head->held->packet, head->first) <=
        bytes_in(open->from, rotor->shortest))
        return send_from(open, queue, open->room);
    lb_rotor_drop_first(rotor, open->from->host, queue, open->now);
    return true;
}

void lb_rotor_transmit(lb_event *event, lb_time now)
{
    lb_rotor_port *from = LB_CONTAINER(event, lb_rotor_port, event);
    lb_rotor *rotor = from->rotor;
    int64_t turn = lb_rotor_turn_at(rotor, now);
    opening open = {from, lb_rotor_partner(from, turn), turn, now,
                    bytes_in(from, lb_rotor_end_of(rotor, turn) - now)};
    bool is_early = now < lb_rotor_start_of(rotor, turn) ||
                    now < lb_links_free_at(rotor->links, from->directed_link);
    bool goes_on = is_early || (open.to && use(&open));
    wake(from, turn + !goes_on, now);
}
