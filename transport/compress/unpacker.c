#include "transport/compress/unpacker.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/abi/virtual_time.h"
#include "common/memory.h"

static lb_message message_at(const uint8_t *bytes, const lb_frame *first)
{
    return (lb_message){.tag = first->tag,
                        .head = bytes,
                        .head_size = first->head_size,
                        .body = bytes + first->head_size,
                        .body_size = first->body_size};
}

static void begin(const lb_unpacker *unpacker, lb_unpacking *unpacking, const lb_frame *first)
{
    lb_message message = {first->tag, first->head, first->head_size, NULL, first->body_size};
    uint8_t *place = unpacker->place ? unpacker->place(&message) : NULL;
    unpacking->bytes = lb_malloc((size_t)first->head_size + (place ? 0 : first->body_size));
    memcpy(unpacking->bytes, first->head, first->head_size);
    unpacking->body = place ? place : unpacking->bytes + first->head_size;
    unpacking->message = message_at(unpacking->bytes, first);
    unpacking->message.body = unpacking->body;
    unpacking->placed = place;
    unpacking->streamed = first->form != LB_FORM_BLOCK;
}

static bool check(const lb_frame *frame, lb_error *error)
{
    bool works = lb_begin_work_on(lb_frame_bytes_to_check(frame));
    bool intact = lb_frame_check(frame, error);
    lb_end_work_if(works);
    return intact;
}

static bool wrong_size(lb_error *error)
{
    return lb_fail(error, "a frame does not expand to its stated size");
}

/* Begins a message with the frame, or sees that it continues the one that has begun. */
static bool admit(const lb_unpacker *unpacker, lb_unpacking *unpacking, const lb_frame *frame,
                  lb_error *error)
{
    if (!unpacking->bytes)
        begin(unpacker, unpacking, frame);
    if (frame->body_size != unpacking->message.body_size || frame->tag != unpacking->message.tag ||
        (frame->form != LB_FORM_BLOCK) != unpacking->streamed)
        return lb_fail(error, "a frame does not fit the message that it continues");
    return unpacking->streamed || frame->plain_size <= frame->body_size - unpacking->filled ||
           wrong_size(error);
}

static bool expand(lb_unpacker *unpacker, lb_unpacking *unpacking, const lb_frame *frame)
{
    size_t step = unpacker->stream_step ? unpacker->stream_step : LB_MAX_BODY;
    if (unpacking->streamed)
        return lb_stream_take(&unpacking->stream, frame, step, unpacking->body);
    uint8_t *place = unpacking->body + unpacking->filled;
    unpacking->filled += frame->plain_size;
    if (!lb_frame_is_plain(frame))
        return lb_block_expand(&unpacker->blocks, (lb_codec_config){frame->codec, frame->filter},
                               frame->block, frame->block_size, place, frame->plain_size);
    if (frame->block != place)
        memcpy(place, frame->block, frame->block_size);
    return true;
}

/* One copy of plain bytes to their final place is part of receiving any message, and is not charged
 * under stock tcp either. A copy to a buffer of our own is one more. */
static size_t bytes_of_work(const lb_unpacking *unpacking, const lb_frame *frame)
{
    if (lb_frame_is_plain(frame) &&
        (unpacking->placed || frame->block == unpacking->body + unpacking->filled))
        return 0;
    return MAX(frame->block_size, frame->plain_size);
}

static bool add_frame(lb_unpacker *unpacker, lb_unpacking *unpacking, const lb_frame *frame,
                      lb_error *error)
{
    bool works = lb_begin_work_on(bytes_of_work(unpacking, frame));
    bool expanded = expand(unpacker, unpacking, frame);
    lb_end_work_if(works);
    return expanded || wrong_size(error);
}

uint8_t *lb_unpack_place(lb_unpacker *unpacker, lb_unpacking *unpacking, const lb_frame *frame,
                         lb_error *error)
{
    assert(frame->block_unchecked);
    return check(frame, error) && admit(unpacker, unpacking, frame, error)
               ? unpacking->body + unpacking->filled
               : NULL;
}

lb_unpack_result lb_unpack(lb_unpacker *unpacker, lb_unpacking *unpacking, const lb_frame *frame,
                           lb_message *message, lb_error *error)
{
    if (!check(frame, error))
        return LB_UNPACK_CORRUPT;
    if (!unpacking->bytes && lb_frame_is_plain(frame) && frame->block_size == frame->body_size) {
        *message = message_at(frame->head, frame);
        return LB_UNPACK_MESSAGE;
    }
    if (!admit(unpacker, unpacking, frame, error) || !add_frame(unpacker, unpacking, frame, error))
        return LB_UNPACK_CORRUPT;
    if (unpacking->streamed ? frame->form != LB_FORM_STREAM_END
                            : unpacking->filled < frame->body_size)
        return LB_UNPACK_MORE;
    *message = unpacking->message;
    free(unpacker->finished);
    unpacker->finished = unpacking->bytes;
    unpacking->bytes = NULL;
    lb_unpacking_clear(unpacking);
    return LB_UNPACK_MESSAGE;
}

void lb_unpacking_clear(lb_unpacking *unpacking)
{
    free(unpacking->bytes);
    lb_stream_in_clear(&unpacking->stream);
    *unpacking = (lb_unpacking){0};
}

void lb_unpacker_clear(lb_unpacker *unpacker)
{
    lb_codec_clear(&unpacker->blocks.codecs);
    free(unpacker->finished);
    unpacker->finished = NULL;
}
