#include "clock/tests/network.h"

#include <net/ethernet.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/memory.h"
#include "common/tests/unit.h"

uint32_t address_of(unsigned host)
{
    return LB_TREE_NETWORK + host + 1;
}

lb_packet *tcp_packet(segment_spec spec)
{
    lb_packet *packet = lb_packet_new(HEADER + spec.payload);
    uint8_t *ip = (uint8_t *)memset(packet->bytes, 0, HEADER) + ETHER_HDR_LEN;
    uint8_t *tcp = ip + 20;
    lb_put16(ip - 2, ETHERTYPE_IP);
    ip[0] = 0x45;
    ip[9] = IPPROTO_TCP;
    lb_put32(ip + LB_IP_SOURCE, address_of(spec.from));
    lb_put32(ip + LB_IP_DESTINATION, address_of(spec.to));
    lb_put16(tcp, 1000 + spec.from);
    lb_put16(tcp + 2, 1000 + spec.to);
    lb_put32(tcp + LB_TCP_SEQUENCE, spec.sequence);
    lb_put32(tcp + LB_TCP_ACKNOWLEDGED, spec.acknowledged);
    tcp[12] = 8 << 4;
    tcp[LB_TCP_FLAGS] = spec.flags;
    lb_put16(tcp + LB_TCP_WINDOW, UINT16_MAX);
    const uint8_t scale[] = {TCPOPT_NOP, TCPOPT_WINDOW, TCPOLEN_WINDOW, 7};
    const uint8_t stamps[] = {TCPOPT_NOP, TCPOPT_NOP, TCPOPT_TIMESTAMP, TCPOLEN_TIMESTAMP};
    memcpy(tcp + LB_TCP_OPTIONS, spec.flags & TH_SYN ? scale : stamps, 4);
    for (size_t i = 0; i < spec.payload; i++)
        packet->bytes[HEADER + i] = (uint8_t)((spec.sequence + (uint32_t)i) % 251);
    if (spec.payload > SEGMENT)
        packet->offload =
            (struct virtio_net_hdr){.gso_type = VIRTIO_NET_HDR_GSO_TCPV4, .gso_size = SEGMENT};
    assert_true(lb_packet_parse(packet, HEADER + spec.payload));
    lb_packet_mend_headers(packet);
    return packet;
}

uint32_t sequence_of(const lb_packet *packet)
{
    return lb_get32(packet->bytes + packet->tcp + LB_TCP_SEQUENCE);
}

static void route(void *context, lb_train *train, uint32_t directed_link, lb_packet *packet)
{
    (void)directed_link;
    network *self = context;
    uint32_t host = lb_get32(packet->bytes + packet->ip + LB_IP_DESTINATION) - address_of(0);
    self->questions++;
    if (host < HOSTS)
        lb_links_route(self->links, train, DOWN(host), packet);
}

static bool is_in_transit(void *context, uint32_t directed_link, const lb_packet *packet)
{
    (void)directed_link, (void)packet;
    return ((network *)context)->forwards;
}

static void deliver(void *context, uint32_t directed_link, lb_packet *packet, lb_path_cost cost,
                    lb_delivery_tracker *onward, lb_time now)
{
    (void)onward;
    network *self = context;
    self->deliveries = lb_grown(self->deliveries, self->delivered, sizeof *self->deliveries);
    self->deliveries[self->delivered++] =
        (delivery){now, directed_link / 2, lb_packet_retain(packet), cost};
    if (self->tcp)
        lb_tcp_deliver(self->tcp, packet, cost, now);
}

static void observe(void *context, uint32_t directed_link, const lb_packet *packet, unsigned frame,
                    lb_time now)
{
    (void)directed_link, (void)packet, (void)frame, (void)now;
    ((network *)context)->observed++;
}

network *network_new(const char *parameters, unsigned seed)
{
    char text[200];
    lb_error error = {0};
    network *self = lb_calloc(1, sizeof *self);
    snprintf(text, sizeof text, "{seed: %u, tree: [{fanout: %d, %s}]}", seed, HOSTS, parameters);
    if (!(self->topology = lb_topology_parse("star.yaml", text, strlen(text), &error)))
        fail_msg("%s", error.text);
    self->recorder = lb_recorder_new(self->topology);
    self->links = lb_links_new(self->topology, &self->event_queue, self->counters, self->recorder,
                               &(lb_links_io){self, route, is_in_transit, deliver, observe});
    for (unsigned host = 0; host < HOSTS; host++)
        lb_nic_init(&self->nics[host], &self->event_queue, self->links, UP(host),
                    &self->counters[UP(host)]);
    return self;
}

void run_until(network *self, lb_time end)
{
    for (lb_queued_event first;
         (first = lb_event_queue_first(&self->event_queue)).time <= end && first.event;) {
        assert_true(first.time >= self->now);
        size_t answered = self->delivered;
        first.event->happen(first.event, self->now = first.time);
        while (self->answer && answered < self->delivered)
            self->answer(&self->deliveries[answered++]);
    }
    self->now = end == LB_NEVER ? self->now : end;
}

void set_down(network *self, unsigned host, bool down)
{
    lb_links_change(self->links, host, self->topology->links[host].parameters,
                    self->topology->links[host].back, down);
}

void network_free(network *self)
{
    run_until(self, LB_NEVER);
    for (size_t i = 0; i < self->delivered; i++)
        lb_packet_release(self->deliveries[i].packet);
    free(self->deliveries);
    if (self->tcp)
        lb_tcp_free(self->tcp);
    lb_links_free(self->links);
    lb_recorder_free(self->recorder);
    lb_event_queue_clear(&self->event_queue);
    lb_topology_free(self->topology);
    free(self);
}
