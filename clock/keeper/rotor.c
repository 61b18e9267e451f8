#include "clock/keeper/rotor.h"

#include <stdlib.h>
#include <sys/param.h>

#include "clock/keeper/rotor_calendar.h"
#include "clock/keeper/rotor_ports.h"
#include "clock/keeper/rotor_queues.h"
#include "common/memory.h"

/* The directed link to the port that has this address, or LB_NO_DIRECTED_LINK. */
static uint32_t link_to(const lb_rotor *rotor, const lb_packet *packet)
{
    uint32_t offset = lb_get32(packet->bytes + packet->ip + LB_IP_DESTINATION) - LB_OPTICAL_NETWORK;
    uint32_t number = offset >> (32 - LB_NETWORK_PREFIX);
    uint32_t host = (offset & UINT16_MAX) - 1;
    return number < rotor->topology->optical.ports && host < rotor->hosts
               ? lb_rotor_first_port(rotor, host)[number].directed_link ^ 1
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
           lb_rotor_queue(rotor, host_on(rotor, directed_link), host_on(rotor, last_link))
               ->meetings;
}

static lb_rotor_stream *stream_of(lb_output_queue *ahead, const void *connection)
{
    lb_rotor_stream *each = NULL;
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
    lb_held_packet *fresh = lb_malloc(sizeof *fresh);
    *fresh = (lb_held_packet){.packet = lb_packet_retain(packet),
                              .sender = sender,
                              .from = host_on(rotor, sender.directed_link),
                              .to = host_on(rotor, last_link),
                              .last_link = last_link};
    if (sender.tracker)
        sender.tracker->trains++;
    if (sender.queued_bytes)
        *sender.queued_bytes += packet->size;
    if (sender.connection) {
        fresh->stream = stream_of(lb_rotor_queue(rotor, fresh->from, fresh->to), sender.connection);
        STAILQ_INSERT_TAIL(&fresh->stream->unfinished, fresh, next);
    }
    lb_rotor_enqueue(rotor, fresh->from,
                     (lb_frame_run){{0},
                                    fresh,
                                    0,
                                    packet->frames,
                                    now,
                                    packet->cause,
                                    sender.connection ? LB_RUN_OWN : LB_RUN_ACKNOWLEDGEMENT});
    rotor->epoch = rotor->epoch == LB_NEVER ? now : rotor->epoch;
    lb_rotor_wake_host(rotor, fresh->from, now);
}

/* Changing the schedule. */

static void add_circuit(lb_rotor *rotor, const lb_scheduled_circuit *circuit)
{
    uint32_t ends[2];
    for (size_t end = 0; end < 2; end++)
        ends[end] = circuit->hosts[end] * rotor->topology->optical.ports + circuit->ports[end];
    for (size_t end = 0; end < 2; end++) {
        lb_output_queue *ahead = lb_rotor_queue(rotor, circuit->hosts[end], circuit->hosts[!end]);
        ahead->slices = lb_realloc(ahead->slices, ahead->meetings + 1, sizeof *ahead->slices);
        ahead->slices[ahead->meetings++] = circuit->slice;
        ahead->lit += lb_rotor_length_of(rotor, circuit->slice);
        rotor->partners[circuit->slice * rotor->port_count + ends[end]] = ends[!end];
    }
}

/* Only a cluster that comes to have a schedule pays for them. */
static void make_queues(lb_rotor *rotor)
{
    rotor->queues = lb_calloc((size_t)rotor->hosts * rotor->hosts, sizeof *rotor->queues);
    for (lb_output_queue *each = rotor->queues; each < lb_rotor_queue(rotor, rotor->hosts, 0);
         each++) {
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
        rotor->partners[i] = LB_NO_ROTOR_PORT;
    for (lb_output_queue *each = rotor->queues; each < lb_rotor_queue(rotor, rotor->hosts, 0);
         each++)
        each->lit = each->meetings = 0;
    for (size_t i = 0; i < schedule->circuit_count; i++)
        add_circuit(rotor, &schedule->circuits[i]);
    rotor->epoch = now;
    for (lb_rotor_port *each = rotor->ports; each < rotor->ports + rotor->port_count; each++) {
        rotor->epoch = MAX(rotor->epoch, lb_links_free_at(rotor->links, each->directed_link));
        each->cursor = 0;
        lb_event_queue_set(rotor->event_queue, &each->event, LB_NEVER);
    }
    for (uint32_t host = 0; host < rotor->hosts && now != LB_NEVER; host++) {
        for (uint32_t to = 0; to < rotor->hosts; to++)
            lb_rotor_drop_if_unjoined(rotor, host, to, now);
        if (rotor->slices)
            lb_rotor_wake_host(rotor, host, now);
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
    rotor->delivery = (lb_event){.rank = lb_event_rank(LB_EVENT_ARRIVAL, first_link, 1),
                                 .happen = lb_rotor_deliver};
    STAILQ_INIT(&rotor->finished);
    for (uint32_t i = 0; i < rotor->port_count; i++)
        rotor->ports[i] = (lb_rotor_port){
            .event = {.rank = lb_event_rank(LB_EVENT_TRANSMISSION, first_link + 2 * i, 1),
                      .happen = lb_rotor_transmit},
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
