#include "transport/compress/stream.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define ZLIB_CONST
#include <zlib.h>

#include "common/memory.h"

static void begin(lb_stream_out *out, const lb_message *message, size_t capacity)
{
    out->zlib = lb_deflater_new();
    out->zlib->next_in = message->body;
    out->zlib->avail_in = (unsigned)message->body_size;
    out->buffer = lb_malloc(capacity);
}

/* Compresses until a communication buffer is full, which may leave some over for the next. */
static void fill(lb_stream_out *out, size_t step, size_t buffer_size)
{
    if (out->end - out->start < buffer_size) {
        out->end -= out->start;
        memmove(out->buffer, out->buffer + out->start, out->end);
        out->start = 0;
    }
    while (!out->finished && out->end - out->start < buffer_size) {
        out->zlib->next_out = out->buffer + out->end;
        out->zlib->avail_out = (unsigned)step;
        out->finished = deflate(out->zlib, Z_FINISH) == Z_STREAM_END;
        out->end += step - out->zlib->avail_out;
    }
    out->due = MIN(out->end - out->start, buffer_size);
}

void lb_stream_next(lb_stream_out *out, const lb_compression *compression,
                    const lb_message *message, size_t limit, lb_frame *frame)
{
    bool whole = compression->method == LB_METHOD_WHOLE;
    size_t bound = compressBound(message->body_size);
    size_t step = whole ? bound : MIN(compression->compression_buffer, bound);
    size_t buffer_size = whole ? bound : MIN(compression->communication_buffer, bound);
    if (!out->zlib)
        begin(out, message, step + buffer_size);
    if (out->due == 0)
        fill(out, step, buffer_size);
    frame->block = out->buffer + out->start;
    frame->block_size = (uint32_t)MIN(out->due, limit);
    out->start += frame->block_size;
    out->due -= frame->block_size;
    if (out->finished && out->start == out->end)
        frame->form = LB_FORM_STREAM_END;
    else /* a buffer that takes several frames is still expanded only once it is all there */
        frame->form = out->due ? LB_FORM_HELD_BACK : LB_FORM_STREAM;
}

void lb_stream_out_clear(lb_stream_out *out)
{
    lb_deflater_free(out->zlib);
    free(out->buffer);
    *out = (lb_stream_out){0};
}

static bool hold(lb_stream_in *in, const lb_frame *frame)
{
    if (in->held_size + frame->block_size > compressBound(frame->body_size))
        return false;
    in->held = lb_realloc(in->held, in->held_size + frame->block_size, 1);
    memcpy(in->held + in->held_size, frame->block, frame->block_size);
    in->held_size += frame->block_size;
    return true;
}

bool lb_stream_take(lb_stream_in *in, const lb_frame *frame, size_t step, uint8_t *body)
{
    if ((frame->form == LB_FORM_HELD_BACK || in->held_size) && !hold(in, frame))
        return false;
    if (frame->form == LB_FORM_HELD_BACK)
        return true;
    if (!in->zlib)
        in->zlib = lb_inflater_new();
    z_stream *zlib = in->zlib;
    zlib->next_in = in->held_size ? in->held : frame->block;
    zlib->avail_in = in->held_size ? (unsigned)in->held_size : frame->block_size;
    in->held_size = 0;
    int status = Z_OK;
    while (status == Z_OK) {
        zlib->next_out = body + zlib->total_out;
        zlib->avail_out = (unsigned)MIN(frame->body_size - zlib->total_out, step);
        status = inflate(zlib, Z_NO_FLUSH);
    }
    if (zlib->avail_in > 0)
        return false;
    if (frame->form == LB_FORM_STREAM_END)
        return status == Z_STREAM_END && zlib->total_out == frame->body_size;
    return status == Z_BUF_ERROR || status == Z_STREAM_END;
}

void lb_stream_in_clear(lb_stream_in *in)
{
    lb_inflater_free(in->zlib);
    free(in->held);
    *in = (lb_stream_in){0};
}
