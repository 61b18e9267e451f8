#include "clock/keeper/held_sends.h"

#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "clock/keeper/tcp_header.h"
#include "common/memory.h"

typedef struct lb_held {
    TAILQ_ENTRY(lb_held) next;
    lb_time due;
    lb_nic *nic;
    lb_packet *packet;
} lb_held;

static void schedule(lb_held_sends *sends)
{
    const lb_held *first = TAILQ_FIRST(&sends->held);
    lb_event_queue_set(sends->event_queue, &sends->event, first ? first->due : LB_NEVER);
}

static void release_first(lb_event *event, lb_time now)
{
    lb_held_sends *sends = LB_CONTAINER(event, lb_held_sends, event);
    lb_held *first = TAILQ_FIRST(&sends->held);
    TAILQ_REMOVE(&sends->held, first, next);
    lb_tcp_send(sends->tcp, first->nic, first->packet, now);
    lb_packet_release(first->packet);
    schedule(sends);
    free(first);
}

lb_time lb_held_until(const lb_early_send *notes, lb_packet *packet, lb_time now)
{
    if (!packet->tcp ||
        (packet->size == packet->header && lb_tcp_header(packet)[LB_TCP_FLAGS] == TH_ACK))
        return 0;
    lb_tcp_ends ends = lb_tcp_ends_of(packet);
    lb_time due = 0;
    for (const lb_early_send *note = notes; note < notes + LB_MAX_EARLY_SENDS; note++) {
        lb_time time = note->time;
        if (time >= now && memcmp(&note->ends, &ends, sizeof ends) == 0)
            due = MAX(due, time);
    }
    return due;
}

void lb_held_sends_pass(lb_held_sends *sends, lb_time due, lb_nic *nic, lb_packet *packet,
                        lb_time now)
{
    if (due < now) {
        lb_tcp_send(sends->tcp, nic, packet, now);
        return;
    }
    lb_held *fresh = lb_malloc(sizeof *fresh);
    *fresh = (lb_held){.due = due, .nic = nic, .packet = lb_packet_retain(packet)};
    lb_held *later = NULL;
    TAILQ_FOREACH (later, &sends->held, next)
        if (later->due > due)
            break;
    if (later)
        TAILQ_INSERT_BEFORE(later, fresh, next);
    else
        TAILQ_INSERT_TAIL(&sends->held, fresh, next);
    schedule(sends);
}

void lb_held_sends_init(lb_held_sends *sends, lb_event_queue *event_queue, lb_tcp *tcp,
                        uint32_t host)
{
    *sends = (lb_held_sends){
        .event = {.rank = lb_event_rank(LB_EVENT_HELD_SEND, host, 0), .happen = release_first},
        .event_queue = event_queue,
        .tcp = tcp,
        .held = TAILQ_HEAD_INITIALIZER(sends->held)};
}
