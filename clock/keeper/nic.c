#include "clock/keeper/nic.h"

#include <netinet/ip.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/memory.h"

#define QUANTUM LB_MILLISECOND /* Linux sizes its offloaded packets for this much line time. */
#define PRECEDENCE_SHIFT 5
#define WEIGHT 8 /* of the higher precedences against each lower one */

typedef struct lb_queued {
    STAILQ_ENTRY(lb_queued) next;
    const lb_packet *packet;
    lb_train *train;
    unsigned sent; /* frames */
} lb_queued;

/* Returns the bytes that it has sent. */
static uint32_t serve(lb_nic *nic, lb_nic_queue *queue, lb_time now)
{
    lb_queued *first = STAILQ_FIRST(&queue->packets);
    uint32_t bytes = 0;
    do {
        bytes += lb_packet_frame_size(first->packet, first->sent);
        lb_train_send(first->train, first->sent++, now);
    } while (first->sent < first->packet->frames &&
             lb_links_free_at(nic->links, nic->directed_link) < now + QUANTUM);
    if (first->sent < first->packet->frames)
        return bytes;
    STAILQ_REMOVE_HEAD(&queue->packets, next);
    queue->bytes -= first->packet->size;
    lb_train_end(first->train, now);
    free(first);
    return bytes;
}

static void schedule(lb_nic *nic, lb_time now)
{
    bool idle = !nic->waiting && STAILQ_EMPTY(&nic->acknowledgements.packets);
    lb_event_queue_set(nic->event_queue, &nic->event,
                       idle ? LB_NEVER
                            : MAX(now, lb_links_free_at(nic->links, nic->directed_link)));
}

/* The IP precedence of the queue's first packet. */
static unsigned precedence_of(const lb_nic_queue *queue)
{
    const lb_packet *packet = STAILQ_FIRST(&queue->packets)->packet;
    return packet->ip ? IPTOS_PREC(packet->bytes[packet->ip + LB_IP_TOS]) >> PRECEDENCE_SHIFT : 0;
}

static void join_round(lb_nic *nic, lb_nic_queue *queue)
{
    unsigned precedence = precedence_of(queue);
    STAILQ_INSERT_TAIL(&nic->rounds[precedence], queue, next);
    nic->waiting |= 1U << precedence;
}

/* Whether the round has waited for some multiple of the time that its next turn will take. */
static bool is_overdue(const lb_nic *nic, unsigned precedence)
{
    const lb_queued *first = STAILQ_FIRST(&STAILQ_FIRST(&nic->rounds[precedence])->packets);
    uint32_t left = first->packet->size - first->sent * first->packet->segment;
    return nic->passed_over[precedence] >= WEIGHT * MIN(lb_nic_time_of(nic, left), QUANTUM);
}

/* The highest precedence, unless a lower one has been passed over for long enough. */
static unsigned next_round(const lb_nic *nic)
{
    unsigned highest = LB_NIC_PRECEDENCES - 1;
    while (!(nic->waiting >> highest))
        highest--;
    for (unsigned lower = highest; lower-- > 0;)
        if (nic->waiting >> lower & 1 && is_overdue(nic, lower))
            return lower;
    return highest;
}

static void serve_round(lb_nic *nic, unsigned precedence, lb_time now)
{
    lb_nic_queue *queue = STAILQ_FIRST(&nic->rounds[precedence]);
    STAILQ_REMOVE_HEAD(&nic->rounds[precedence], next);
    if (STAILQ_EMPTY(&nic->rounds[precedence]))
        nic->waiting &= ~(1U << precedence);
    lb_time time = lb_nic_time_of(nic, serve(nic, queue, now));
    nic->passed_over[precedence] = 0;
    for (unsigned lower = 0; lower < precedence; lower++)
        nic->passed_over[lower] += nic->waiting >> lower & 1 ? time : 0;
    if (!STAILQ_EMPTY(&queue->packets))
        join_round(nic, queue);
}

static void transmit(lb_event *event, lb_time now)
{
    lb_nic *nic = LB_CONTAINER(event, lb_nic, event);
    if (!STAILQ_EMPTY(&nic->acknowledgements.packets))
        serve(nic, &nic->acknowledgements, now);
    else
        serve_round(nic, next_round(nic), now);
    schedule(nic, now);
}

void lb_nic_send(lb_nic *nic, lb_nic_queue *queue, lb_packet *packet, lb_path_cost so_far,
                 lb_delivery_tracker *tracker, lb_time now)
{
    const lb_link_parameters *parameters = lb_links_parameters(nic->links, nic->directed_link);
    if (queue == &nic->shared && parameters->rate != LB_RATE_UNLIMITED &&
        queue->bytes + packet->size > lb_link_parameters_queue(parameters)) {
        nic->counters->drops += packet->frames;
        return;
    }
    if (nic->rotor && lb_rotor_carries(nic->rotor, nic->directed_link, packet)) {
        lb_rotor_send(nic->rotor,
                      (lb_rotor_sender){nic->directed_link,
                                        queue == &nic->acknowledgements ? NULL : queue,
                                        queue == &nic->shared ? &queue->bytes : NULL, tracker},
                      packet, now);
        return;
    }
    lb_queued *queued = lb_malloc(sizeof *queued);
    *queued = (lb_queued){
        .packet = packet,
        .train = lb_links_begin(nic->links, nic->directed_link, packet, so_far, tracker, now)};
    bool was_empty = STAILQ_EMPTY(&queue->packets);
    STAILQ_INSERT_TAIL(&queue->packets, queued, next);
    if (was_empty && queue != &nic->acknowledgements)
        join_round(nic, queue);
    queue->bytes += packet->size;
    if (!nic->event.position)
        schedule(nic, now);
}

bool lb_nic_is_idle(const lb_nic *nic, lb_time now)
{
    return !nic->event.position && lb_links_free_at(nic->links, nic->directed_link) <= now;
}

lb_time lb_nic_time_of(const lb_nic *nic, uint32_t size)
{
    return (lb_time)(size * lb_link_byte_time(lb_links_parameters(nic->links, nic->directed_link)));
}

void lb_nic_queue_init(lb_nic_queue *queue)
{
    *queue = (lb_nic_queue){.packets = STAILQ_HEAD_INITIALIZER(queue->packets)};
}

void lb_nic_init(lb_nic *nic, lb_event_queue *event_queue, lb_links *links, uint32_t directed_link,
                 lb_link_counters *counters)
{
    *nic = (lb_nic){.event = {.rank = lb_event_rank(LB_EVENT_TRANSMISSION, directed_link, 0),
                              .happen = transmit},
                    .event_queue = event_queue,
                    .links = links,
                    .counters = counters,
                    .directed_link = directed_link};
    for (size_t i = 0; i < LB_NIC_PRECEDENCES; i++)
        STAILQ_INIT(&nic->rounds[i]);
    lb_nic_queue_init(&nic->acknowledgements);
    lb_nic_queue_init(&nic->shared);
}
