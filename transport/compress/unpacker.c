#include "transport/compress/unpacker.h"

#include <stdlib.h>
#include <string.h>

#include "common/memory.h"

static bool is_whole_and_plain(const lb_frame *frame)
{
    return frame->form == LB_FORM_BLOCK && frame->codec == LB_CODEC_NONE &&
           frame->filter == LB_FILTER_NONE && frame->block_size == frame->body_size &&
           frame->plain_size == frame->body_size;
}

static lb_message message_at(const uint8_t *bytes, const lb_frame *first)
{
    return (lb_message){.tag = first->tag,
                        .head = bytes,
                        .head_size = first->head_size,
                        .body = bytes + first->head_size,
                        .body_size = first->body_size};
}

static void begin(lb_unpacking *unpacking, const lb_frame *first)
{
    unpacking->bytes = lb_malloc((size_t)first->head_size + first->body_size);
    memcpy(unpacking->bytes, first->head, first->head_size);
    unpacking->message = message_at(unpacking->bytes, first);
    unpacking->streamed = first->form != LB_FORM_BLOCK;
}

static bool add_block(lb_unpacker *unpacker, lb_unpacking *unpacking, const lb_frame *frame)
{
    if (frame->plain_size > frame->body_size - unpacking->filled)
        return false;
    uint8_t *place = unpacking->bytes + unpacking->message.head_size + unpacking->filled;
    unpacking->filled += frame->plain_size;
    return lb_block_expand(&unpacker->blocks, (lb_codec_config){frame->codec, frame->filter},
                           frame->block, frame->block_size, place, frame->plain_size);
}

static bool add_frame(lb_unpacker *unpacker, lb_unpacking *unpacking, const lb_frame *frame,
                      lb_error *error)
{
    const lb_message *message = &unpacking->message;
    if (frame->body_size != message->body_size || frame->tag != message->tag ||
        (frame->form != LB_FORM_BLOCK) != unpacking->streamed)
        return lb_fail(error, "a frame does not fit the message that it continues");
    size_t step = unpacker->stream_step ? unpacker->stream_step : LB_MAX_BODY;
    bool expanded = unpacking->streamed ? lb_stream_take(&unpacking->stream, frame, step,
                                                         unpacking->bytes + message->head_size)
                                        : add_block(unpacker, unpacking, frame);
    return expanded || lb_fail(error, "a frame does not expand to its stated size");
}

lb_unpack_result lb_unpack(lb_unpacker *unpacker, lb_unpacking *unpacking, const lb_frame *frame,
                           lb_message *message, lb_error *error)
{
    if (!lb_frame_check(frame, error))
        return LB_UNPACK_CORRUPT;
    if (!unpacking->bytes && is_whole_and_plain(frame)) {
        *message = message_at(frame->head, frame);
        return LB_UNPACK_MESSAGE;
    }
    if (!unpacking->bytes)
        begin(unpacking, frame);
    if (!add_frame(unpacker, unpacking, frame, error))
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
