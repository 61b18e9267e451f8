/* The table of codecs, each of which compresses one block losslessly.
 *
 * To add a codec, write its two functions in codec.c and append a row to the table there. The
 * cost model, the parameter btl_lambda_compress, the counters and the tests all follow from the
 * row. A row's index is the codec's number in a frame. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LB_MAX_CODECS 8 /* the size of arrays that are indexed by codec */

/* An index into the table. Only a row that other code refers to needs a name here. */
typedef enum {
    LB_CODEC_NONE,
    LB_CODEC_ZLIB,
    LB_CODEC_LZ4,
    LB_CODEC_ZSTD,
    LB_CODEC_ZSTD_ENTROPY,
    LB_CODEC_BITS,
} lb_codec;

/* The libraries' working memory, each part made at its first use. It serves one thread at a time,
 * and starts zeroed. */
typedef struct {
    struct z_stream_s *deflater;
    struct z_stream_s *inflater;
    struct ZSTD_CCtx_s *zstd_compressor;
    struct ZSTD_DCtx_s *zstd_expander;
} lb_codec_state;

typedef struct {
    /* As users write it. Rows with one name are variants, among which the cost model chooses. */
    const char *name;
    /* They keep the promises of lb_codec_compress and lb_codec_expand. */
    size_t (*compress)(lb_codec_state *state, const uint8_t *plain, size_t size, uint8_t *packed,
                       size_t capacity);
    bool (*expand)(lb_codec_state *state, const uint8_t *packed, size_t size, uint8_t *plain,
                   size_t plain_size);
    /* Nanoseconds a byte to compress and expand the easiest data. It stands in until the codec is
     * measured, and so spares a fast path the trials of slow codecs. */
    double min_time;
    /* Rough figures for numbers that compress by about half. They only order the first trials. */
    double usual_time, usual_ratio;
    bool unfiltered; /* it is tried behind a filter only if the user names it */
} lb_codec_ops;

extern const lb_codec_ops lb_codecs[];
extern const size_t lb_codec_count;

/* The first row with that name, in any case; or lb_codec_count. */
lb_codec lb_codec_named(const char *name);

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
