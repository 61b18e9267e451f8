/* Packs one block by a codec configuration: a filter, then a codec. A filtered block is
 * compressed plane by plane, since planes differ, and a plane that does not shrink is left as it
 * is. */
#pragma once

#include "transport/compress/codec.h"
#include "transport/compress/filter.h"
#include "transport/wire/frame.h"

typedef struct {
    uint8_t codec;
    uint8_t filter;
} lb_codec_config;

/* Serves one thread at a time, and starts zeroed. */
typedef struct {
    lb_codec_state codecs;
    uint8_t planes[LB_MAX_BLOCK];
} lb_block_state;

/* `packed` has room for `size` bytes, at most LB_MAX_BLOCK. Returns fewer than that, or 0. */
size_t lb_block_pack(lb_block_state *state, lb_codec_config config, const uint8_t *plain,
                     size_t size, uint8_t *packed);

/* True only if all the input gives exactly `plain_size` bytes. Never writes beyond them. */
bool lb_block_expand(lb_block_state *state, lb_codec_config config, const uint8_t *packed,
                     size_t size, uint8_t *plain, size_t plain_size);
