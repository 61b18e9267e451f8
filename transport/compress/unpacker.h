/* Turns one peer's frames, given in order, back into messages. Each block is expanded as it comes,
 * while the next one travels, and straight to the body's final place if the user knows one. It
 * trusts nothing in a frame. No I/O. */
#pragma once

#include "transport/compress/stream.h"

/* Working memory that all of a rank's peers share. Starts zeroed. */
typedef struct {
    lb_block_state blocks;
    lb_place_body *place; /* or NULL */
    size_t stream_step;   /* output asked of zlib at a time; 0 for all */
    uint8_t *finished;    /* holds the last message that had to be put together */
} lb_unpacker;

/* The message from one peer that has partly arrived. Starts zeroed. */
typedef struct {
    uint8_t *bytes; /* its head, and its body unless that is placed */
    uint8_t *body;
    lb_message message;
    size_t filled;
    bool placed, streamed;
    lb_stream_in stream;
} lb_unpacking;

typedef enum {
    LB_UNPACK_MESSAGE,
    LB_UNPACK_MORE,
    LB_UNPACK_CORRUPT,
} lb_unpack_result;

/* The message is valid until the unpacker's next use, and no longer than the frame. */
lb_unpack_result lb_unpack(lb_unpacker *unpacker, lb_unpacking *unpacking, const lb_frame *frame,
                           lb_message *message, lb_error *error);

/* Where the block of the next frame belongs, which must be unchecked and need not have arrived. If
 * it is read to there, unpacking the frame copies nothing. NULL if the frame is corrupt. */
uint8_t *lb_unpack_place(lb_unpacker *unpacker, lb_unpacking *unpacking, const lb_frame *frame,
                         lb_error *error);

void lb_unpacking_clear(lb_unpacking *unpacking);
void lb_unpacker_clear(lb_unpacker *unpacker);
