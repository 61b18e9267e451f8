/* The two methods of Aoki, Hori and Ishibashi, "An Efficient Remote Memory Operations with Data
 * Compression": a message's body as one zlib stream at level 1. Both states start zeroed. */
#pragma once

#include "transport/compress/settings.h"
#include "transport/message.h"

typedef struct {
    struct z_stream_s *zlib;
    uint8_t *buffer;
    size_t start, end; /* what is compressed and not yet sent */
    size_t due;        /* how much of that belongs to the communication buffer under way */
    bool finished;
} lb_stream_out;

/* Sets the frame's form and block, of at most `limit` bytes. The block is valid until the next
 * call. After LB_FORM_STREAM_END, clear the state before the next message. */
void lb_stream_next(lb_stream_out *out, const lb_compression *compression,
                    const lb_message *message, size_t limit, lb_frame *frame);
void lb_stream_out_clear(lb_stream_out *out);

typedef struct {
    struct z_stream_s *zlib;
    uint8_t *held;
    size_t held_size;
} lb_stream_in;

/* Expands a piece into the body, `step` bytes at a time. False if the stream is damaged, would
 * overrun the body, or at its end has not filled it. */
bool lb_stream_take(lb_stream_in *in, const lb_frame *frame, size_t step, uint8_t *body);
void lb_stream_in_clear(lb_stream_in *in);
