/* The frame: the unit that ranks exchange, and that relays pass on without expanding it. A
 * message is one or more frames. The format is private to one version of the transport. No I/O.
 *
 * A direct connection has two ways to make a frame cheaper. A whole, plain message may have a short
 * header, which leaves out what the connection implies. And a plain block may be left to TCP's own
 * checksum, in which case it may also be long. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "common/error.h"

#define LB_FRAME_HEADER 40
#define LB_SHORT_HEADER 10
#define LB_MAX_HEAD 255                 /* bytes at a message's start that are never compressed */
#define LB_MAX_BLOCK (64 * 1024)        /* bytes of a message's body in one frame */
#define LB_MAX_LONG_BLOCK (1024 * 1024) /* the same, if the block is unchecked */
#define LB_MAX_BODY (16 * 1024 * 1024)  /* bytes of a message's body */
#define LB_MAX_FRAME (LB_FRAME_HEADER + LB_MAX_HEAD + LB_MAX_BLOCK) /* unless it is long */

/* Below 16, for the next three bits mark a short header. */
typedef enum {
    LB_FRAME_DATA = 1,
    LB_FRAME_ACK,       /* destination to origin: what has arrived, and what has been consumed */
    LB_FRAME_RESEND,    /* relay to origin: some of your frames may be lost */
    LB_FRAME_UNORDERED, /* a message that is only a head, and may overtake others */
    LB_FRAME_BYE,       /* the connection is about to close, and nothing is wrong */
} lb_frame_type;

typedef enum {
    LB_FORM_BLOCK,      /* it expands by itself, to plain_size bytes */
    LB_FORM_STREAM,     /* the next piece of one zlib stream for the whole body */
    LB_FORM_HELD_BACK,  /* the same, to be expanded only with the piece that follows */
    LB_FORM_STREAM_END, /* the last piece */
    LB_FORM_COUNT,
} lb_form;

typedef struct {
    uint8_t type;
    uint8_t hops; /* relays passed so far; the only field that the checksum leaves out */
    /* Another routed frame follows at once, so this one is not acknowledged and wakes nobody. */
    bool more;
    bool checked;      /* by this process already; not on the wire */
    bool short_header; /* It omits the ranks, and the sequence number is the connection's next. */
    bool block_unchecked; /* The checksum covers only the header and the head. */
    bool is_small; /* It may take no route but a circuit to its destination; not on the wire. */
    uint8_t
        precedence; /* at its origin, from 0 to 7 (transport/tcp/egress.h); not in a short header */
    uint8_t tag;
    uint8_t form;          /* an lb_form */
    uint8_t codec, filter; /* of a block in the form LB_FORM_BLOCK */
    uint8_t head_size;     /* not 0 only in a message's first frame */
    uint32_t block_size;
    uint32_t plain_size;      /* of the block once decoded */
    uint32_t body_size;       /* of the whole message */
    uint32_t sequence;        /* counts all data frames from origin to destination */
    uint32_t routed_sequence; /* counts the routed ones among them */
    uint32_t origin;
    uint32_t destination;
    uint32_t checksum;
    const uint8_t *head;
    const uint8_t *block;
} lb_frame;

/* On the wire a frame is its header, its head and its block. */
size_t lb_frame_size(const lb_frame *frame);
size_t lb_frame_write_header(const lb_frame *frame, uint8_t header[LB_FRAME_HEADER]); /* its size */

/* Whether the block is a part of the message's body as it stands. */
bool lb_frame_is_plain(const lb_frame *frame);
bool lb_frame_fits_short_header(const lb_frame *frame);

/* Checks every size against its limit. Head and block are taken to follow the header. */
bool lb_frame_read_header(const uint8_t *header, lb_frame *frame, lb_error *error);

/* No single flipped bit turns a short header into a full one, whose rest might never come. */
bool lb_frame_begins_short_header(uint8_t first_byte);
bool lb_frame_read_short_header(const uint8_t *header, uint32_t sequence, lb_frame *frame,
                                lb_error *error);

/* The origin sets a frame's checksum, and the destination checks it. */
void lb_frame_seal(lb_frame *frame);
bool lb_frame_check(const lb_frame *frame, lb_error *error);

/* The bytes of the block that the two functions above read. */
static inline size_t lb_frame_bytes_to_check(const lb_frame *frame)
{
    return frame->checked || frame->block_unchecked ? 0 : frame->block_size;
}

/* Whether one counter is behind another, across their wrapping around. */
static inline bool lb_before(uint32_t a, uint32_t b)
{
    return (int32_t)(a - b) < 0;
}
