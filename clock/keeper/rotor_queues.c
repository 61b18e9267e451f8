#include "clock/keeper/rotor_queues.h"

#include <stdlib.h>
#include <sys/param.h>

#include "common/memory.h"

#define MIN_PATH_BYTES (512 * 1024) /* that a path counts as holding */

/* Receiving. */

static bool is_settled(const lb_held_packet *one)
{
    return one->settled == lb_packet_all_frames(one->packet);
}

static void finish(lb_rotor *rotor, lb_held_packet *one, lb_activity_id cause, lb_time now)
{
    one->cause = cause;
    STAILQ_INSERT_TAIL(&rotor->finished, one, next);
    lb_event_queue_set(rotor->event_queue, &rotor->delivery, now);
}

void lb_rotor_settle(lb_rotor *rotor, lb_held_packet *one, uint64_t frames, lb_time now)
{
    one->settled |= frames;
    if (!one->stream) {
        finish(rotor, one, one->cause, now);
        return;
    }
    lb_held_packets *queue = &one->stream->unfinished;
    for (lb_held_packet *first; (first = STAILQ_FIRST(queue)) && is_settled(first);) {
        STAILQ_REMOVE_HEAD(queue, next);
        finish(rotor, first, one->cause, now);
    }
    if (!STAILQ_EMPTY(queue))
        return;
    TAILQ_REMOVE(&lb_rotor_queue(rotor, one->from, one->to)->streams, one->stream, next);
    free(one->stream);
}

/* TCP's window is to cover what the pair can send while an acknowledgement waits for its slice. It
 * is also kept above the transport's window, because a sender that it holds back cuts its packets
 * ever smaller, and their acknowledgements then take a part of each slice. */
static lb_path_cost cost_of(const lb_rotor *rotor, const lb_held_packet *one)
{
    const lb_link_parameters *link = lb_links_parameters(rotor->links, one->last_link);
    lb_time lit = rotor->is_two_hop ? rotor->cycle * rotor->topology->optical.ports
                                    : lb_rotor_queue(rotor, one->from, one->to)->lit;
    double byte_time = lb_link_byte_time(link);
    return (lb_path_cost){MAX(lit, (lb_time)(MIN_PATH_BYTES * byte_time)) +
                              2 * (link->delay + link->jitter),
                          byte_time};
}

void lb_rotor_deliver(lb_event *event, lb_time now)
{
    lb_rotor *rotor = LB_CONTAINER(event, lb_rotor, delivery);
    lb_held_packet *one = STAILQ_FIRST(&rotor->finished);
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

lb_run_queue *lb_rotor_first_own(const lb_output_queue *ahead)
{
    lb_rotor_stream *each = NULL;
    TAILQ_FOREACH (each, &ahead->streams, next)
        if (!STAILQ_EMPTY(&each->waiting))
            return &each->waiting;
    return NULL;
}

lb_run_queue *lb_rotor_first_waiting(lb_output_queue *ahead)
{
    if (!STAILQ_EMPTY(&ahead->relayed))
        return &ahead->relayed;
    return STAILQ_EMPTY(&ahead->acknowledgements) ? lb_rotor_first_own(ahead)
                                                  : &ahead->acknowledgements;
}

static void count_waiting(lb_rotor *rotor, uint32_t host, uint32_t to, lb_run_class class,
                          int64_t bytes)
{
    lb_output_queue *ahead = lb_rotor_queue(rotor, host, to);
    ahead->bytes += (uint64_t)bytes;
    ahead->own_bytes += class == LB_RUN_OWN ? (uint64_t)bytes : 0;
    rotor->own_bytes[host] += class == LB_RUN_OWN ? (uint64_t)bytes : 0;
    lb_links_add_backlog(rotor->links, lb_rotor_first_port(rotor, host)->directed_link, bytes);
}

void lb_rotor_enqueue(lb_rotor *rotor, uint32_t host, lb_frame_run frames)
{
    lb_frame_run *fresh = lb_malloc(sizeof *fresh);
    *fresh = frames;
    uint32_t to = frames.held->to;
    lb_output_queue *ahead = lb_rotor_queue(rotor, host, to);
    lb_run_queue *queue = frames.class == LB_RUN_OWN       ? &frames.held->stream->waiting
                          : frames.class == LB_RUN_RELAYED ? &ahead->relayed
                                                           : &ahead->acknowledgements;
    STAILQ_INSERT_TAIL(queue, fresh, next);
    count_waiting(rotor, host, to, frames.class,
                  lb_bytes_between(frames.held->packet, frames.first, frames.end));
}

void lb_rotor_dequeue(lb_rotor *rotor, uint32_t host, lb_run_queue *queue, unsigned end)
{
    lb_frame_run *first = STAILQ_FIRST(queue);
    const lb_held_packet *one = first->held;
    lb_run_class class = first->class;
    if (class == LB_RUN_OWN) {
        TAILQ_REMOVE(&lb_rotor_queue(rotor, host, one->to)->streams, one->stream, next);
        TAILQ_INSERT_TAIL(&lb_rotor_queue(rotor, host, one->to)->streams, one->stream, next);
    }
    count_waiting(rotor, host, one->to, class,
                  -(int64_t)lb_bytes_between(one->packet, first->first, end));
    first->first = end;
    if (end < first->end)
        return;
    if (class != LB_RUN_RELAYED && one->sender.queued_bytes)
        *one->sender.queued_bytes -= one->packet->size;
    STAILQ_REMOVE_HEAD(queue, next);
    free(first);
}

void lb_rotor_note_loss(const lb_held_packet *one, uint32_t directed_link)
{
    if (one->sender.tracker)
        one->sender.tracker->lost_on = directed_link;
}

void lb_rotor_drop_first(lb_rotor *rotor, uint32_t host, lb_run_queue *queue, lb_time now)
{
    lb_frame_run lost = *STAILQ_FIRST(queue);
    uint32_t directed_link = lb_rotor_first_port(rotor, host)->directed_link;
    if (lost.held->packet->size > lost.held->packet->header) /* not a connection's last word */
        rotor->counters[directed_link].drops += lost.end - lost.first;
    lb_rotor_note_loss(lost.held, directed_link);
    lb_rotor_dequeue(rotor, host, queue, lost.end);
    lb_rotor_settle(rotor, lost.held, lb_frames_between(lost.first, lost.end), now);
}

void lb_rotor_drop_if_unjoined(lb_rotor *rotor, uint32_t host, uint32_t to, lb_time now)
{
    lb_output_queue *ahead = lb_rotor_queue(rotor, host, to);
    for (lb_run_queue *queue; !ahead->meetings && (queue = lb_rotor_first_waiting(ahead));)
        lb_rotor_drop_first(rotor, host, queue, now);
}
