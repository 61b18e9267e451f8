#include "transport/compress/codec.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define ZLIB_CONST
#define ZSTD_STATIC_LINKING_ONLY /* for one parameter, which zstd may refuse without harm */
#include <lz4.h>
#include <zlib.h>
#include <zstd.h>

#include "common/memory.h"
#include "transport/compress/bit_packing.h"

#if ZSTD_VERSION_NUMBER < 10501 /* as on many real clusters */
#define ZSTD_ps_enable ZSTD_lcm_huffman
#endif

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

z_stream *lb_deflater_new(void)
{
    z_stream *stream = zlib_stream();
    deflateInit2(stream, 1, Z_DEFLATED, -MAX_WBITS, 8, Z_DEFAULT_STRATEGY);
    return stream;
}

z_stream *lb_inflater_new(void)
{
    z_stream *stream = zlib_stream();
    inflateInit2(stream, -MAX_WBITS);
    return stream;
}

void lb_deflater_free(z_stream *stream)
{
    if (stream)
        deflateEnd(stream);
    free(stream);
}

void lb_inflater_free(z_stream *stream)
{
    if (stream)
        inflateEnd(stream);
    free(stream);
}

static void zlib_set_buffers(z_stream *stream, const uint8_t *in, size_t in_size, uint8_t *out,
                             size_t out_size)
{
    stream->next_in = in;
    stream->avail_in = (unsigned)in_size;
    stream->next_out = out;
    stream->avail_out = (unsigned)out_size;
}

static size_t zlib_compress(lb_codec_state *state, const uint8_t *plain, size_t size,
                            uint8_t *packed, size_t capacity)
{
    if (!state->deflater)
        state->deflater = lb_deflater_new();
    z_stream *stream = state->deflater;
    deflateReset(stream);
    zlib_set_buffers(stream, plain, size, packed, capacity);
    return deflate(stream, Z_FINISH) == Z_STREAM_END ? stream->total_out : 0;
}

static bool zlib_expand(lb_codec_state *state, const uint8_t *packed, size_t size, uint8_t *plain,
                        size_t plain_size)
{
    if (!state->inflater)
        state->inflater = lb_inflater_new();
    z_stream *stream = state->inflater;
    inflateReset(stream);
    zlib_set_buffers(stream, packed, size, plain, plain_size);
    return inflate(stream, Z_FINISH) == Z_STREAM_END && !stream->avail_in && !stream->avail_out;
}

static size_t lz4_compress(lb_codec_state *state, const uint8_t *plain, size_t size,
                           uint8_t *packed, size_t capacity)
{
    (void)state;
    return (size_t)LZ4_compress_default((const char *)plain, (char *)packed, (int)size,
                                        (int)capacity);
}

static bool lz4_expand(lb_codec_state *state, const uint8_t *packed, size_t size, uint8_t *plain,
                       size_t plain_size)
{
    (void)state;
    return LZ4_decompress_safe((const char *)packed, (char *)plain, (int)size, (int)plain_size) ==
           (int)plain_size;
}

static size_t zstd_at_level(lb_codec_state *state, int level, const uint8_t *plain, size_t size,
                            uint8_t *packed, size_t capacity)
{
    if (!state->zstd_compressor)
        state->zstd_compressor = ZSTD_createCCtx();
    ZSTD_CCtx *context = state->zstd_compressor;
    if (!context)
        return 0;
    ZSTD_CCtx_reset(context, ZSTD_reset_session_only);
    ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, level);
    /* Negative levels skip ahead in the search for repeats, and would also drop entropy coding. */
    ZSTD_CCtx_setParameter(context, ZSTD_c_literalCompressionMode, ZSTD_ps_enable);
    ZSTD_CCtx_setParameter(context, ZSTD_c_hashLog, level < 0 ? ZSTD_HASHLOG_MIN : 0);
    ZSTD_CCtx_setParameter(context, ZSTD_c_minMatch, level < 0 ? ZSTD_MINMATCH_MAX : 0);
    size_t result = ZSTD_compress2(context, packed, capacity, plain, size);
    return ZSTD_isError(result) ? 0 : result;
}

static size_t zstd_compress(lb_codec_state *state, const uint8_t *plain, size_t size,
                            uint8_t *packed, size_t capacity)
{
    return zstd_at_level(state, 1, plain, size, packed, capacity);
}

static size_t zstd_entropy_compress(lb_codec_state *state, const uint8_t *plain, size_t size,
                                    uint8_t *packed, size_t capacity)
{
    return zstd_at_level(state, -128, plain, size, packed, capacity);
}

static bool zstd_expand(lb_codec_state *state, const uint8_t *packed, size_t size, uint8_t *plain,
                        size_t plain_size)
{
    if (!state->zstd_expander)
        state->zstd_expander = ZSTD_createDCtx();
    return state->zstd_expander &&
           ZSTD_decompressDCtx(state->zstd_expander, plain, plain_size, packed, size) == plain_size;
}

static size_t bits_compress(lb_codec_state *state, const uint8_t *plain, size_t size,
                            uint8_t *packed, size_t capacity)
{
    (void)state;
    return lb_bits_pack(plain, size, packed, capacity);
}

static bool bits_expand(lb_codec_state *state, const uint8_t *packed, size_t size, uint8_t *plain,
                        size_t plain_size)
{
    (void)state;
    return lb_bits_expand(packed, size, plain, plain_size);
}

const lb_codec_ops lb_codecs[] = {
    [LB_CODEC_NONE] = {"off", none_compress, none_expand, .usual_ratio = 1},
    /* Wherever filters help, zstd beats zlib. */
    [LB_CODEC_ZLIB] = {"zlib", zlib_compress, zlib_expand, .min_time = 3, .usual_time = 20,
                       .usual_ratio = 0.5, .unfiltered = true},
    [LB_CODEC_LZ4] = {"lz4", lz4_compress, lz4_expand, .min_time = 0.08, .usual_time = 0.7,
                      .usual_ratio = 0.5},
    [LB_CODEC_ZSTD] = {"zstd", zstd_compress, zstd_expand, .min_time = 0.4, .usual_time = 2,
                       .usual_ratio = 0.4},
    /* It hardly looks for repeats, and is up to twice as fast on data that has none. */
    [LB_CODEC_ZSTD_ENTROPY] = {"zstd", zstd_entropy_compress, zstd_expand, .min_time = 0.3,
                               .usual_time = 1.4, .usual_ratio = 0.45},
    [LB_CODEC_BITS] = {"bits", bits_compress, bits_expand, .min_time = 0.05, .usual_time = 0.3,
                       .usual_ratio = 0.6},
};
const size_t lb_codec_count = LB_COUNT(lb_codecs);
_Static_assert(LB_COUNT(lb_codecs) <= LB_MAX_CODECS, "raise LB_MAX_CODECS");

lb_codec lb_codec_named(const char *name)
{
    size_t codec = 0;
    while (codec < lb_codec_count && strcasecmp(lb_codecs[codec].name, name) != 0)
        codec++;
    return (lb_codec)codec;
}

size_t lb_codec_compress(lb_codec_state *state, lb_codec codec, const uint8_t *plain, size_t size,
                         uint8_t *packed, size_t capacity)
{
    return lb_codecs[codec].compress(state, plain, size, packed, capacity);
}

bool lb_codec_expand(lb_codec_state *state, lb_codec codec, const uint8_t *packed, size_t size,
                     uint8_t *plain, size_t plain_size)
{
    return codec < lb_codec_count &&
           lb_codecs[codec].expand(state, packed, size, plain, plain_size);
}

void lb_codec_clear(lb_codec_state *state)
{
    lb_deflater_free(state->deflater);
    lb_inflater_free(state->inflater);
    ZSTD_freeCCtx(state->zstd_compressor);
    ZSTD_freeDCtx(state->zstd_expander);
    *state = (lb_codec_state){0};
}
