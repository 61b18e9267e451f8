/* Turns a message into frames, one at a time, so that the next block is compressed while the last
 * one travels. No I/O. */
#pragma once

#include "transport/codec.h"
#include "transport/frame.h"
#include "transport/message.h"

/* Working memory that all of a rank's peers share. Starts zeroed. */
typedef struct {
    lb_codec codec;
    lb_codec_state codecs;
    uint8_t scratch[LB_MAX_BLOCK];
} lb_packer;

/* How far the current message to one peer has got. Starts zeroed. */
typedef struct {
    size_t offset;
} lb_packing;

/* Fills in the frame's content from at most `limit` bytes of the body; the caller addresses and
 * seals it. The frame is valid until the packer's next use. Returns true for the last frame. */
bool lb_pack(lb_packer *packer, lb_packing *packing, const lb_message *message, size_t limit,
             lb_frame *frame);

void lb_packer_clear(lb_packer *packer);
