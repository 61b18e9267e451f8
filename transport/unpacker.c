#include "transport/unpacker.h"

#include <stdlib.h>
#include <string.h>

#include "common/memory.h"

static bool is_whole_and_plain(const lb_frame *frame)
{
    return frame->encoding == LB_CODEC_NONE && frame->block_size == frame->body_size &&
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
    unpacking->filled = 0;
}

static bool add_block(lb_unpacker *unpacker, lb_unpacking *unpacking, const lb_frame *frame,
                      lb_error *error)
{
    const lb_message *message = &unpacking->message;
    if (frame->body_size != message->body_size || frame->tag != message->tag ||
        frame->plain_size > message->body_size - unpacking->filled)
        return lb_fail(error, "a frame does not fit the message that it continues");
    uint8_t *place = unpacking->bytes + message->head_size + unpacking->filled;
    if (!lb_codec_expand(&unpacker->codecs, frame->encoding, frame->block, frame->block_size, place,
                         frame->plain_size))
        return lb_fail(error, "a frame does not expand to its stated %u bytes", frame->plain_size);
    unpacking->filled += frame->plain_size;
    return true;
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
    if (!add_block(unpacker, unpacking, frame, error))
        return LB_UNPACK_CORRUPT;
    if (unpacking->filled < unpacking->message.body_size)
        return LB_UNPACK_MORE;
    *message = unpacking->message;
    free(unpacker->finished);
    unpacker->finished = unpacking->bytes;
    unpacking->bytes = NULL;
    return LB_UNPACK_MESSAGE;
}

void lb_unpacking_clear(lb_unpacking *unpacking)
{
    free(unpacking->bytes);
    *unpacking = (lb_unpacking){0};
}

void lb_unpacker_clear(lb_unpacker *unpacker)
{
    lb_codec_clear(&unpacker->codecs);
    free(unpacker->finished);
    unpacker->finished = NULL;
}
