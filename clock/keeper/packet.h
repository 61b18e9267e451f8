/* A packet as a host's NIC takes it: one Ethernet frame, or a TCP segment of up to 64 KiB that
 * stands for a train of frames (segmentation offload). The bytes of a train are never cut up to be
 * timed; only a switch's question, a capture or a loss needs real frames. */
#pragma once

#include <linux/virtio_net.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "common/abi/spool.h"

#define LB_MAX_TRAIN 64 /* frames; a set of them is a uint64_t */
#define LB_MAX_PACKET (65536 + 18)
#define LB_MAX_FRAME (9000 + 22)
#define LB_MAX_HEADER (18 + 60 + 60) /* Ethernet with a tag, IPv4 and TCP */

enum { /* offsets in the IPv4 and TCP headers */
    LB_IP_TOS = 1,
    LB_IP_PROTOCOL = 9,
    LB_IP_SOURCE = 12,
    LB_IP_DESTINATION = 16,
    LB_TCP_SEQUENCE = 4,
    LB_TCP_ACKNOWLEDGED = 8,
    LB_TCP_FLAGS = 13,
    LB_TCP_WINDOW = 14,
    LB_TCP_CHECKSUM = 16,
    LB_TCP_OPTIONS = 20,
};

typedef struct {
    lb_activity_id cause; /* of its being sent */
    unsigned references;
    uint32_t size;
    uid_t user;      /* who sent it, */
    bool is_stamped; /* if it says so (common/abi/user_stamp.h) */
    bool is_bulk;    /* Its connection has much data under way. */
    uint16_t frames;
    uint16_t ip, tcp;              /* where those headers begin, or 0 without them */
    uint16_t header;               /* with TCP, the bytes that each frame repeats */
    uint16_t segment;              /* in a train, the payload of each frame but the last */
    struct virtio_net_hdr offload; /* directly before the bytes, as a TAP reads and writes it */
    uint8_t bytes[];
} lb_packet;

static inline uint32_t lb_get16(const uint8_t *at)
{
    return (uint32_t)at[0] << 8 | at[1];
}

static inline uint32_t lb_get32(const uint8_t *at)
{
    return lb_get16(at) << 16 | lb_get16(at + 2);
}

static inline void lb_put16(uint8_t *at, uint32_t value)
{
    at[0] = (uint8_t)(value >> 8);
    at[1] = (uint8_t)value;
}

static inline void lb_put32(uint8_t *at, uint32_t value)
{
    lb_put16(at, value >> 16);
    lb_put16(at + 2, value);
}

/* With one reference, and room for so many bytes. Fill it, and then parse it. */
lb_packet *lb_packet_new(size_t room);
lb_packet *lb_packet_retain(lb_packet *packet);
void lb_packet_release(lb_packet *packet);

/* Finds the headers. False if it is no frame, or a train that cannot be cut. */
bool lb_packet_parse(lb_packet *packet, size_t size);

static inline uint32_t lb_packet_frame_size(const lb_packet *packet, unsigned frame)
{
    return frame + 1 < packet->frames ? (uint32_t)packet->header + packet->segment
                                      : packet->size - frame * packet->segment;
}

static inline uint64_t lb_packet_all_frames(const lb_packet *packet)
{
    return UINT64_MAX >> (LB_MAX_TRAIN - packet->frames);
}

/* The first moves a stamp out of the frame, if that has one, and the second puts it back. */
void lb_packet_take_stamp(lb_packet *packet);
void lb_packet_show_stamp(lb_packet *packet);

/* A new packet of `count` frames from `first` on. */
lb_packet *lb_packet_cut(const lb_packet *packet, unsigned first, unsigned count);

/* A UDP datagram of zeros, with one port at both ends, that is `mtu` bytes long with IP's header.
 */
lb_packet *lb_packet_datagram(uint32_t from, uint32_t to, uint16_t port, uint32_t mtu);

/* One frame as it is on the wire, with its checksums. */
lb_packet *lb_packet_wire_frame(const lb_packet *packet, unsigned frame);

/* The packet under the headers that a switch has given its first frame; NULL if they do not fit. */
lb_packet *lb_packet_rewritten(const lb_packet *packet, const lb_packet *first_frame);

/* After a change to the size or the addresses of a TCP packet, whose own sum is left to the NIC. */
void lb_packet_mend_headers(lb_packet *packet);
