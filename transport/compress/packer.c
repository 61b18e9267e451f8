#include "transport/compress/packer.h"

#include <sys/param.h>

/* Large blocks compress better and faster, but the first one's packing and the last one's expanding
 * overlap with nothing. So a message is cut in about this many, within the limits. */
#define BLOCKS_PER_MESSAGE 4
#define MIN_CUT (16 * 1024)

static bool compresses(const lb_packer *packer, size_t size)
{
    const lb_compression *compression = &packer->compression;
    return size >= LB_MIN_CLASSIFIED_BYTES &&
           !(compression->codec_fixed && compression->fixed.codec == LB_CODEC_NONE);
}

void lb_packer_init(lb_packer *packer, const lb_compression *compression, lb_block_state *expander)
{
    packer->compression = *compression;
    if (compression->method == LB_METHOD_BLOCK && compresses(packer, LB_MAX_BLOCK))
        lb_selector_prepare(&packer->selector, expander);
}

bool lb_pack_needs_rate(const lb_packer *packer, const lb_message *message)
{
    return packer->compression.method == LB_METHOD_BLOCK && compresses(packer, message->body_size);
}

static void set_plain_block(const lb_packing *packing, const lb_message *message, size_t size,
                            lb_frame *frame)
{
    frame->block = size ? message->body + packing->offset : NULL;
    frame->block_size = frame->plain_size = (uint32_t)size;
}

static bool pack_block(lb_packer *packer, lb_packing *packing, const lb_message *message,
                       lb_pack_params params, lb_frame *frame)
{
    size_t left = message->body_size - packing->offset;
    size_t max = MIN(left, params.limit);
    if (max < left && compresses(packer, max)) /* Filters need the next block to start a word. */
        max -= max % LB_MAX_WORD;
    if (compresses(packer, max)) {
        size_t cut = MAX(params.whole_size / BLOCKS_PER_MESSAGE, MIN_CUT);
        size_t size = max < cut + cut / 2 ? max : cut / LB_MAX_WORD * LB_MAX_WORD;
        double share = params.takes_cpu ? 1 : (double)size / (double)MAX(params.whole_size, size);
        set_plain_block(packing, message, size, frame);
        double work = lb_selector_pack(&packer->selector, &packer->compression,
                                       (lb_block_context){params.wire_time, share, size}, frame);
        if (!packer->compression.codec_fixed)
            packing->work += work;
    }
    if (frame->codec == LB_CODEC_NONE) /* no work to overlap, so as few frames as possible */
        set_plain_block(packing, message, max, frame);
    packing->offset += frame->plain_size;
    return packing->offset == message->body_size;
}

static void begin_frame(lb_packing *packing, const lb_message *message, lb_frame *frame)
{
    if (!packing->begun)
        packing->offset = 0;
    *frame = (lb_frame){.type = LB_FRAME_DATA,
                        .tag = message->tag,
                        .head = message->head,
                        .head_size = packing->begun ? 0 : (uint8_t)message->head_size,
                        .body_size = (uint32_t)message->body_size};
}

bool lb_pack_plain(lb_packing *packing, const lb_message *message, size_t size, lb_frame *frame)
{
    begin_frame(packing, message, frame);
    set_plain_block(packing, message, size, frame);
    packing->offset += size;
    packing->begun = packing->offset < message->body_size;
    return !packing->begun;
}

bool lb_pack(lb_packer *packer, lb_packing *packing, const lb_message *message,
             lb_pack_params params, lb_frame *frame)
{
    if (!packing->begun)
        lb_stream_out_clear(&packing->stream);
    begin_frame(packing, message, frame);
    if (packer->compression.method == LB_METHOD_BLOCK || !compresses(packer, message->body_size)) {
        packing->begun = !pack_block(packer, packing, message, params, frame);
    } else {
        lb_stream_next(&packing->stream, &packer->compression, message, params.limit, frame);
        packing->begun = frame->form != LB_FORM_STREAM_END;
    }
    return !packing->begun;
}

double lb_packing_take_work(lb_packing *packing)
{
    double work = packing->work;
    packing->work = 0;
    return work;
}

void lb_packing_clear(lb_packing *packing)
{
    lb_stream_out_clear(&packing->stream);
}

void lb_packer_clear(lb_packer *packer)
{
    lb_selector_clear(&packer->selector);
}
