/* Turns a message into frames, one at a time, so that the next block is compressed while the last
 * one travels. No I/O. */
#pragma once

#include "transport/compress/selector.h"
#include "transport/compress/stream.h"

/* Shared by all of a rank's peers. Starts zeroed, apart from the settings. */
typedef struct {
    lb_compression compression;
    lb_selector selector;
} lb_packer;

/* For one peer. Starts zeroed. */
typedef struct {
    bool begun; /* the current message has had its first frame */
    size_t offset;
    lb_stream_out stream;
    double work; /* nanoseconds that codecs took, until lb_packing_take_work */
} lb_packing;

/* What the packer needs to know of the next frame's path. */
typedef struct {
    size_t limit;        /* on its block's size */
    uint64_t whole_size; /* of what the message is a part of */
    double wire_time;    /* nanoseconds a byte */
    bool takes_cpu;      /* for that time, so that compressing cannot overlap with it */
} lb_pack_params;

/* `expander` is the state with which the same rank expands blocks. */
void lb_packer_init(lb_packer *packer, const lb_compression *compression, lb_block_state *expander);

/* Whether the path's wire time has any bearing on this message, and so is worth measuring. */
bool lb_pack_needs_rate(const lb_packer *packer, const lb_message *message);

/* Fills in the frame's content; the caller addresses and seals it. The frame is valid until the
 * packer's next use. Returns true for the message's last frame. */
bool lb_pack(lb_packer *packer, lb_packing *packing, const lb_message *message,
             lb_pack_params params, lb_frame *frame);

/* The same with a plain block of `size` bytes, for a caller that knows the packer would decline. */
bool lb_pack_plain(lb_packing *packing, const lb_message *message, size_t size, lb_frame *frame);

/* The nanoseconds that codecs have taken for the peer since the last call. A named codec's do not
 * count, as no probe of the path could end its use. */
double lb_packing_take_work(lb_packing *packing);

void lb_packing_clear(lb_packing *packing);
void lb_packer_clear(lb_packer *packer);
