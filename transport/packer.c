#include "transport/packer.h"

#include <sys/param.h>

enum {
    SMALLEST_COMPRESSED = 1024, /* less fits one packet anyway */
    COMPRESSED_BLOCK = 16 * 1024,
};

bool lb_pack(lb_packer *packer, lb_packing *packing, const lb_message *message, size_t limit,
             lb_frame *frame)
{
    size_t size = MIN(message->body_size - packing->offset, limit);
    bool compress = packer->codec != LB_CODEC_NONE && size >= SMALLEST_COMPRESSED;
    if (compress)
        size = MIN(size, COMPRESSED_BLOCK);
    *frame = (lb_frame){
        .type = LB_FRAME_DATA,
        .tag = message->tag,
        .head = message->head,
        .head_size = packing->offset == 0 ? (uint8_t)message->head_size : 0,
        .block = size ? message->body + packing->offset : NULL,
        .block_size = (uint32_t)size,
        .plain_size = (uint32_t)size,
        .body_size = (uint32_t)message->body_size,
    };
    size_t packed = compress ? lb_codec_compress(&packer->codecs, packer->codec, frame->block, size,
                                                 packer->scratch, size - 1)
                             : 0;
    if (packed) {
        frame->encoding = (uint8_t)packer->codec;
        frame->block = packer->scratch;
        frame->block_size = (uint32_t)packed;
    }
    packing->offset += size;
    if (packing->offset < message->body_size)
        return false;
    packing->offset = 0;
    return true;
}

void lb_packer_clear(lb_packer *packer)
{
    lb_codec_clear(&packer->codecs);
}
