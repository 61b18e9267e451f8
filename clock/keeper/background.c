#include "clock/keeper/background.h"

#include <netinet/in.h>
#include <stdlib.h>

#include "common/memory.h"
#include "topologies/model/topology.h"

#define DISCARD_PORT 9
#define PLAIN_IP_HEADER 20

typedef struct {
    lb_event event;
    lb_event_queue *event_queue;
    lb_keeper_traffic traffic;
    lb_packet *datagram;
    lb_time began;
    uint64_t sent;
    lb_background_sender *send;
    void *context;
} stream;

static void send_next(lb_event *event, lb_time now)
{
    stream *one = LB_CONTAINER(event, stream, event);
    one->send(one->context, one->traffic.from, one->datagram, now);
    double bits = 8.0 * one->datagram->size * (double)++one->sent;
    double next = bits * LB_SECOND / (double)one->traffic.rate;
    bool goes_on = next < (double)one->traffic.duration;
    lb_event_queue_set(one->event_queue, event, goes_on ? one->began + (lb_time)next : LB_NEVER);
    if (goes_on)
        return;
    lb_packet_release(one->datagram);
    free(one);
}

void lb_background_start(lb_event_queue *event_queue, lb_keeper_traffic traffic, uint32_t mtu,
                         uint32_t number, lb_background_sender *send, void *context, lb_time now)
{
    stream *one = lb_malloc(sizeof *one);
    *one = (stream){.event = {.rank = lb_event_rank(LB_EVENT_BACKGROUND, traffic.from, number),
                              .happen = send_next},
                    .event_queue = event_queue,
                    .traffic = traffic,
                    .datagram =
                        lb_packet_datagram(LB_TREE_NETWORK + traffic.from + 1,
                                           LB_TREE_NETWORK + traffic.to + 1, DISCARD_PORT, mtu),
                    .began = now,
                    .send = send,
                    .context = context};
    lb_event_queue_set(event_queue, &one->event, now);
}

bool lb_is_background(const lb_packet *packet)
{
    uint32_t ports = packet->ip + PLAIN_IP_HEADER;
    return packet->ip && packet->bytes[packet->ip + LB_IP_PROTOCOL] == IPPROTO_UDP &&
           packet->size >= ports + 4 &&
           lb_get32(packet->bytes + ports) == (DISCARD_PORT << 16 | DISCARD_PORT);
}
