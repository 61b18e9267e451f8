/* Bit packing with a frame of reference: the least byte is subtracted from all, and each group of
 * 32 bytes keeps only as many bits of each as its greatest needs. It finds no repeats and counts no
 * frequencies, so it has no tables to build and runs at several bytes a cycle. That suits the
 * planes of a filter, on paths that outrun the other codecs. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* They keep the promises of lb_codec_compress and lb_codec_expand. */
size_t lb_bits_pack(const uint8_t *plain, size_t size, uint8_t *packed, size_t capacity);
bool lb_bits_expand(const uint8_t *packed, size_t size, uint8_t *plain, size_t plain_size);
