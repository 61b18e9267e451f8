#include "clock/keeper/packet.h"

#include <net/ethernet.h>
#include <netinet/in.h>
#include <netinet/ip.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/abi/user_stamp.h"
#include "common/memory.h"

_Static_assert(offsetof(lb_packet, bytes) ==
                   offsetof(lb_packet, offload) + sizeof(struct virtio_net_hdr),
               "a TAP takes both in one piece");

enum {
    IP_LENGTH = 2,
    IP_IDENTITY = 4,
    IP_FRAGMENT = 6,
    IP_TIME_TO_LIVE = 8,
    IP_SUM = 10,
    UDP_LENGTH = 4,
    TCP_DATA_OFFSET = 12,
    SHORTEST_HEADER = 20, /* of IPv4, and of TCP */
    VLAN_TAG = 4,
};

lb_packet *lb_packet_new(size_t room)
{
    lb_packet *packet = lb_malloc(sizeof *packet + room);
    *packet = (lb_packet){.references = 1};
    return packet;
}

lb_packet *lb_packet_retain(lb_packet *packet)
{
    packet->references++;
    return packet;
}

void lb_packet_release(lb_packet *packet)
{
    if (packet && --packet->references == 0)
        free(packet);
}

static void find_headers(lb_packet *packet)
{
    const uint8_t *bytes = packet->bytes;
    size_t ip = ETHER_HDR_LEN + (lb_get16(bytes + ETHER_HDR_LEN - 2) == ETHERTYPE_VLAN) * VLAN_TAG;
    if (ip + SHORTEST_HEADER > packet->size || lb_get16(bytes + ip - 2) != ETHERTYPE_IP)
        return;
    packet->ip = (uint16_t)ip;
    size_t tcp = ip + 4 * (size_t)(bytes[ip] & 15);
    if (bytes[ip + LB_IP_PROTOCOL] != IPPROTO_TCP || tcp < ip + SHORTEST_HEADER ||
        tcp + SHORTEST_HEADER > packet->size ||
        lb_get16(bytes + ip + IP_FRAGMENT) & (IP_MF | IP_OFFMASK))
        return;
    size_t payload = tcp + 4 * (size_t)(bytes[tcp + TCP_DATA_OFFSET] >> 4);
    if (payload < tcp + SHORTEST_HEADER || payload > packet->size)
        return;
    packet->tcp = (uint16_t)tcp;
    packet->header = (uint16_t)payload;
}

bool lb_packet_parse(lb_packet *packet, size_t size)
{
    packet->size = (uint32_t)size;
    packet->frames = 1;
    packet->ip = packet->tcp = packet->header = packet->segment = 0;
    if (size < ETHER_HDR_LEN)
        return false;
    find_headers(packet);
    if (packet->offload.gso_type == VIRTIO_NET_HDR_GSO_NONE)
        return size <= LB_MAX_FRAME;
    size_t segment = packet->offload.gso_size;
    size_t payload = size - packet->header;
    if (!packet->tcp || !payload || payload > segment * LB_MAX_TRAIN ||
        packet->header + segment > LB_MAX_FRAME)
        return false;
    packet->segment = (uint16_t)segment;
    packet->frames = (uint16_t)howmany(payload, segment);
    return true;
}

/* All NICs have one address, so the source was the same as the destination. */
void lb_packet_take_stamp(lb_packet *packet)
{
    if (lb_get16(packet->bytes + LB_STAMP_AT) != LB_STAMP_PREFIX)
        return;
    packet->is_stamped = true;
    packet->user = lb_get32(packet->bytes + LB_STAMP_USER_AT);
    memcpy(packet->bytes + LB_STAMP_AT, packet->bytes, ETHER_ADDR_LEN);
}

void lb_packet_show_stamp(lb_packet *packet)
{
    if (!packet->is_stamped)
        return;
    lb_put16(packet->bytes + LB_STAMP_AT, LB_STAMP_PREFIX);
    lb_put32(packet->bytes + LB_STAMP_USER_AT, packet->user);
}

/* The Internet checksum's sum, not yet inverted. */
static uint32_t add_up(const uint8_t *bytes, size_t size, uint32_t sum)
{
    for (size_t i = 0; i < size; i++)
        sum += i % 2 ? bytes[i] : (uint32_t)bytes[i] << 8;
    while (sum >> 16)
        sum = (sum >> 16) + (sum & UINT16_MAX);
    return sum;
}

void lb_packet_mend_headers(lb_packet *packet)
{
    uint8_t *ip = packet->bytes + packet->ip;
    lb_put16(ip + IP_LENGTH, packet->size - packet->ip);
    lb_put16(ip + IP_SUM, 0);
    lb_put16(ip + IP_SUM, ~add_up(ip, packet->tcp - packet->ip, 0));
    lb_put16(packet->bytes + packet->tcp + LB_TCP_CHECKSUM,
             add_up(ip + LB_IP_SOURCE, 8, IPPROTO_TCP + packet->size - packet->tcp));
    bool is_train = packet->frames > 1;
    packet->offload = (struct virtio_net_hdr){.flags = VIRTIO_NET_HDR_F_NEEDS_CSUM,
                                              .gso_type = is_train ? VIRTIO_NET_HDR_GSO_TCPV4
                                                                   : VIRTIO_NET_HDR_GSO_NONE,
                                              .hdr_len = packet->header,
                                              .gso_size = is_train ? packet->segment : 0,
                                              .csum_start = packet->tcp,
                                              .csum_offset = LB_TCP_CHECKSUM};
}

lb_packet *lb_packet_datagram(uint32_t from, uint32_t to, uint16_t port, uint32_t mtu)
{
    /* Ethernet's header with the address that all NICs share, and IP's version and length. */
    static const uint8_t start[] = {2, 0, 0, 0, 0, 1, 2, 0, 0, 0, 0, 1, 8, 0, 0x45};
    size_t size = ETHER_HDR_LEN + mtu;
    lb_packet *packet = lb_packet_new(size);
    memcpy(memset(packet->bytes, 0, size), start, sizeof start);
    uint8_t *ip = packet->bytes + ETHER_HDR_LEN;
    lb_put16(ip + IP_LENGTH, mtu);
    ip[IP_TIME_TO_LIVE] = MAXTTL;
    ip[LB_IP_PROTOCOL] = IPPROTO_UDP;
    lb_put32(ip + LB_IP_SOURCE, from);
    lb_put32(ip + LB_IP_DESTINATION, to);
    lb_put16(ip + IP_SUM, ~add_up(ip, SHORTEST_HEADER, 0));
    lb_put32(ip + SHORTEST_HEADER, (uint32_t)port << 16 | port);
    lb_put16(ip + SHORTEST_HEADER + UDP_LENGTH, mtu - SHORTEST_HEADER);
    lb_packet_parse(packet, size);
    return packet;
}

/* The headers of one packet before some payload of another. */
static lb_packet *join(const lb_packet *headers, const uint8_t *payload, size_t size)
{
    lb_packet *joined = lb_packet_new(headers->header + size);
    *joined = *headers;
    joined->references = 1;
    joined->size = headers->header + (uint32_t)size;
    memcpy(joined->bytes, headers->bytes, headers->header);
    memcpy(joined->bytes + headers->header, payload, size);
    return joined;
}

lb_packet *lb_packet_cut(const lb_packet *packet, unsigned first, unsigned count)
{
    const uint8_t *payload = packet->bytes + packet->header;
    if (count == packet->frames)
        return join(packet, payload, packet->size - packet->header);
    uint32_t skipped = first * packet->segment;
    lb_packet *part = join(packet, payload + skipped,
                           MIN(count * packet->segment, packet->size - packet->header - skipped));
    uint8_t *ip = part->bytes + part->ip;
    uint8_t *tcp = part->bytes + part->tcp;
    part->frames = (uint16_t)count;
    lb_put16(ip + IP_IDENTITY, lb_get16(ip + IP_IDENTITY) + first);
    lb_put32(tcp + LB_TCP_SEQUENCE, lb_get32(tcp + LB_TCP_SEQUENCE) + skipped);
    if (first + count < packet->frames)
        tcp[LB_TCP_FLAGS] &= ~(TH_FIN | TH_PUSH);
    lb_packet_mend_headers(part);
    return part;
}

lb_packet *lb_packet_wire_frame(const lb_packet *packet, unsigned frame)
{
    lb_packet *one = lb_packet_cut(packet, frame, 1);
    size_t start = one->offload.csum_start;
    size_t field = start + one->offload.csum_offset;
    if (one->offload.flags & VIRTIO_NET_HDR_F_NEEDS_CSUM && field + 2 <= one->size) {
        uint32_t checksum = ~add_up(one->bytes + start, one->size - start, 0) & UINT16_MAX;
        lb_put16(one->bytes + field, checksum ? checksum : UINT16_MAX);
    }
    one->offload = (struct virtio_net_hdr){0};
    return one;
}

lb_packet *lb_packet_rewritten(const lb_packet *packet, const lb_packet *first_frame)
{
    if (packet->frames == 1) { /* as all with a stamp are */
        lb_packet *frame = lb_packet_cut(first_frame, 0, 1);
        frame->user = packet->user;
        frame->is_stamped = packet->is_stamped;
        return frame;
    }
    if (!first_frame->tcp || first_frame->size - first_frame->header != packet->segment)
        return NULL;
    lb_packet *train =
        join(first_frame, packet->bytes + packet->header, packet->size - packet->header);
    train->frames = packet->frames;
    train->segment = packet->segment;
    train->bytes[train->tcp + LB_TCP_FLAGS] = packet->bytes[packet->tcp + LB_TCP_FLAGS];
    lb_packet_mend_headers(train);
    return train;
}
