/* Lossless compression of one block. A state serves one thread at a time, and starts zeroed. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum {
    LB_CODEC_NONE,
    LB_CODEC_ZLIB,
    LB_CODEC_LZ4,
    LB_CODEC_ZSTD,
    LB_CODEC_ZSTD_ENTROPY, /* zstd that hardly looks for repeats: twice as fast where there are none
                            */
    LB_CODEC_COUNT,
} lb_codec;

/* The libraries' working memory, each part made at its first use. */
typedef struct {
    struct z_stream_s *deflater;
    struct z_stream_s *inflater;
    struct ZSTD_CCtx_s *zstd_compressor;
    struct ZSTD_DCtx_s *zstd_expander;
} lb_codec_state;

/* Returns the compressed size, or 0 if that would exceed the capacity. */
size_t lb_codec_compress(lb_codec_state *state, lb_codec codec, const uint8_t *plain, size_t size,
                         uint8_t *packed, size_t capacity);

/* True only if all the input gives exactly `plain_size` bytes. Never writes beyond them. */
bool lb_codec_expand(lb_codec_state *state, lb_codec codec, const uint8_t *packed, size_t size,
                     uint8_t *plain, size_t plain_size);

/* zlib streams as the codec uses them: level 1, with no header and no checksum of their own. */
struct z_stream_s *lb_deflater_new(void);
struct z_stream_s *lb_inflater_new(void);
void lb_deflater_free(struct z_stream_s *stream);
void lb_inflater_free(struct z_stream_s *stream);

void lb_codec_clear(lb_codec_state *state);
