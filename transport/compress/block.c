/* A filtered block holds each plane as a 16-bit size and its bytes, then the bytes that make no
 * whole word. A plane that has its full size is not compressed. */
#include "transport/compress/block.h"

#include "transport/wire/bytes.h"

enum {
    PREFIX = sizeof(uint16_t)
};
_Static_assert(LB_MAX_BLOCK / 4 <= UINT16_MAX, "a plane's size must fit its prefix");

/* Returns the bytes used, or 0 for lack of room. */
static size_t pack_plane(lb_block_state *state, lb_codec codec, const uint8_t *plane, size_t count,
                         uint8_t *packed, size_t room)
{
    if (room <= PREFIX)
        return 0;
    room -= PREFIX;
    size_t size = lb_codec_compress(&state->codecs, codec, plane, count, packed + PREFIX, room);
    if (size == 0 || size >= count)
        size =
            lb_codec_compress(&state->codecs, LB_CODEC_NONE, plane, count, packed + PREFIX, room);
    lb_put16(packed, (uint16_t)size);
    return size ? PREFIX + size : 0;
}

size_t lb_block_pack(lb_block_state *state, lb_codec_config config, const uint8_t *plain,
                     size_t size, uint8_t *packed)
{
    size_t width = lb_filter_width(config.filter);
    if (size <= width)
        return 0;
    if (width == 1)
        return lb_codec_compress(&state->codecs, config.codec, plain, size, packed, size - 1);
    size_t count = size / width;
    lb_filter_apply(config.filter, plain, count, state->planes);
    size_t used = 0;
    for (size_t plane = 0; plane < width; plane++) {
        size_t more = pack_plane(state, config.codec, state->planes + plane * count, count,
                                 packed + used, count * width - 1 - used);
        if (!more)
            return 0;
        used += more;
    }
    memcpy(packed + used, plain + count * width, size % width);
    return used + size % width;
}

bool lb_block_expand(lb_block_state *state, lb_codec_config config, const uint8_t *packed,
                     size_t size, uint8_t *plain, size_t plain_size)
{
    if (config.filter >= LB_FILTER_COUNT || plain_size > LB_MAX_BLOCK)
        return false;
    size_t width = lb_filter_width(config.filter);
    if (width == 1)
        return lb_codec_expand(&state->codecs, config.codec, packed, size, plain, plain_size);
    size_t count = plain_size / width;
    for (size_t plane = 0; plane < width; plane++) {
        if (size < PREFIX || lb_get16(packed) > size - PREFIX)
            return false;
        size_t stored = lb_get16(packed);
        if (!lb_codec_expand(&state->codecs, stored == count ? LB_CODEC_NONE : config.codec,
                             packed + PREFIX, stored, state->planes + plane * count, count))
            return false;
        packed += PREFIX + stored;
        size -= PREFIX + stored;
    }
    if (size != plain_size % width)
        return false;
    lb_filter_undo(config.filter, state->planes, count, plain);
    memcpy(plain + count * width, packed, size);
    return true;
}
