#include "transport/codec.h"

#include <stdlib.h>
#include <string.h>

#define ZLIB_CONST
#include <zlib.h>

#include "common/memory.h"

static size_t none_compress(lb_codec_state *state, const uint8_t *plain, size_t size,
                            uint8_t *packed, size_t capacity)
{
    (void)state;
    if (size > capacity)
        return 0;
    memcpy(packed, plain, size);
    return size;
}

static bool none_expand(lb_codec_state *state, const uint8_t *packed, size_t size, uint8_t *plain,
                        size_t plain_size)
{
    return size == plain_size && none_compress(state, packed, size, plain, size) == size;
}

/* With this allocator, setting zlib up cannot fail. */
static void *zlib_allocate(void *opaque, unsigned count, unsigned size)
{
    (void)opaque;
    return lb_calloc(count, size);
}

static z_stream *zlib_stream(void)
{
    z_stream *stream = lb_calloc(1, sizeof *stream);
    stream->zalloc = zlib_allocate;
    return stream;
}

static void zlib_aim(z_stream *stream, const uint8_t *in, size_t in_size, uint8_t *out,
                     size_t out_size)
{
    stream->next_in = in;
    stream->avail_in = (unsigned)in_size;
    stream->next_out = out;
    stream->avail_out = (unsigned)out_size;
}

/* Negative window bits leave out zlib's own header and checksum: the frame has both. */
static size_t zlib_compress(lb_codec_state *state, const uint8_t *plain, size_t size,
                            uint8_t *packed, size_t capacity)
{
    if (!state->deflater) {
        state->deflater = zlib_stream();
        deflateInit2(state->deflater, 1, Z_DEFLATED, -MAX_WBITS, 8, Z_DEFAULT_STRATEGY);
    }
    z_stream *stream = state->deflater;
    deflateReset(stream);
    zlib_aim(stream, plain, size, packed, capacity);
    return deflate(stream, Z_FINISH) == Z_STREAM_END ? stream->total_out : 0;
}

static bool zlib_expand(lb_codec_state *state, const uint8_t *packed, size_t size, uint8_t *plain,
                        size_t plain_size)
{
    if (!state->inflater) {
        state->inflater = zlib_stream();
        inflateInit2(state->inflater, -MAX_WBITS);
    }
    z_stream *stream = state->inflater;
    inflateReset(stream);
    zlib_aim(stream, packed, size, plain, plain_size);
    return inflate(stream, Z_FINISH) == Z_STREAM_END && !stream->avail_in && !stream->avail_out;
}

static const struct {
    size_t (*compress)(lb_codec_state *, const uint8_t *, size_t, uint8_t *, size_t);
    bool (*expand)(lb_codec_state *, const uint8_t *, size_t, uint8_t *, size_t);
} codecs[LB_CODEC_COUNT] = {
    [LB_CODEC_NONE] = {none_compress, none_expand},
    [LB_CODEC_ZLIB] = {zlib_compress, zlib_expand},
};

size_t lb_codec_compress(lb_codec_state *state, lb_codec codec, const uint8_t *plain, size_t size,
                         uint8_t *packed, size_t capacity)
{
    return codecs[codec].compress(state, plain, size, packed, capacity);
}

bool lb_codec_expand(lb_codec_state *state, lb_codec codec, const uint8_t *packed, size_t size,
                     uint8_t *plain, size_t plain_size)
{
    return codec < LB_CODEC_COUNT && codecs[codec].expand(state, packed, size, plain, plain_size);
}

void lb_codec_clear(lb_codec_state *state)
{
    if (state->deflater)
        deflateEnd(state->deflater);
    if (state->inflater)
        inflateEnd(state->inflater);
    free(state->deflater);
    free(state->inflater);
    *state = (lb_codec_state){0};
}
