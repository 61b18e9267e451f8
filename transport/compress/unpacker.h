/* Turns one peer's frames, given in order, back into messages. Each block is expanded as it comes,
 * while the next one travels. It trusts nothing in a frame. No I/O. */
#pragma once

#include "transport/compress/stream.h"

/* Working memory that all of a rank's peers share. Starts zeroed. */
typedef struct {
    lb_block_state blocks;
    size_t stream_step; /* output asked of zlib at a time; 0 for all */
    uint8_t *finished;  /* holds the last message that had to be put together */
} lb_unpacker;

/* The message from one peer that has partly arrived. Starts zeroed. */
typedef struct {
    uint8_t *bytes;
    lb_message message;
    size_t filled;
    bool streamed;
    lb_stream_in stream;
} lb_unpacking;

typedef enum {
    LB_UNPACK_MESSAGE,
    LB_UNPACK_MORE,
    LB_UNPACK_CORRUPT,
} lb_unpack_result;

/* The message's body directly follows its head. Both are valid until the unpacker's next use, and
 * no longer than the frame. */
lb_unpack_result lb_unpack(lb_unpacker *unpacker, lb_unpacking *unpacking, const lb_frame *frame,
                           lb_message *message, lb_error *error);

void lb_unpacking_clear(lb_unpacking *unpacking);
void lb_unpacker_clear(lb_unpacker *unpacker);
