/* Filters that make arrays of numbers compressible. Each shuffles: it puts the first bytes of all
 * words together, then the second bytes, and so on, a plane each. Before that, `delta` replaces
 * each word by its difference from the one before, and `linear` by its difference from the straight
 * line through the two before. Words are subtracted as integers, which is exact for floats too.
 *
 * Differences are written in base -2. A small one of either sign then has zeros at the top, and low
 * bits that no word uses stay zero. */
#pragma once

#include <endian.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef enum {
    LB_FILTER_NONE,
    LB_FILTER_SHUFFLE4,
    LB_FILTER_SHUFFLE8,
    LB_FILTER_DELTA4,
    LB_FILTER_DELTA8,
    LB_FILTER_LINEAR4,
    LB_FILTER_LINEAR8,
    LB_FILTER_COUNT,
} lb_filter;

#define LB_MAX_WORD 8 /* bytes */
#define LB_MAX_FILTER_ORDER 2
#define LB_NEGATIVE_DIGITS 0xaaaaaaaaaaaaaaaaU /* of a number in base -2 */

extern const char *const lb_filter_names[LB_FILTER_COUNT]; /* as users write them */

static inline size_t lb_filter_width(lb_filter filter)
{
    if (filter == LB_FILTER_NONE)
        return 1;
    return filter % 2 ? 4 : 8;
}

/* How often it takes differences. */
static inline unsigned lb_filter_order(lb_filter filter)
{
    return filter == LB_FILTER_NONE ? 0 : (filter - 1U) / 2;
}

static inline lb_filter lb_filter_with(size_t width, unsigned order)
{
    return width == 1 ? LB_FILTER_NONE : (lb_filter)(2 * order + (unsigned)width / 4);
}

/* A little-endian word of 4 or 8 bytes. */
static inline uint64_t lb_word_at(const uint8_t *at, size_t width)
{
    uint32_t narrow = 0;
    uint64_t wide = 0;
    if (width == sizeof narrow)
        memcpy(&narrow, at, sizeof narrow);
    else
        memcpy(&wide, at, sizeof wide);
    return le32toh(narrow) | le64toh(wide);
}

static inline uint64_t lb_to_negabinary(uint64_t number)
{
    return (number + LB_NEGATIVE_DIGITS) ^ LB_NEGATIVE_DIGITS;
}

/* For any filter but none. There are `count` words, and each plane has `count` bytes.
 * Both use AVX2 or NEON where the CPU has it. */
void lb_filter_apply(lb_filter filter, const uint8_t *words, size_t count, uint8_t *planes);
void lb_filter_undo(lb_filter filter, const uint8_t *planes, size_t count, uint8_t *words);

/* The portable code, for words `first` up to `last` of `count`. */
void lb_filter_apply_portably(lb_filter filter, const uint8_t *words, size_t count, size_t first,
                              size_t last, uint8_t *planes);

/* The vector code. Each returns the first word that it leaves undone, which is the one that it
 * would begin at if the CPU has no such vectors. The first begins at word LB_MAX_FILTER_ORDER. */
size_t lb_filter_apply_vectors(lb_filter filter, const uint8_t *words, size_t count,
                               uint8_t *planes);
size_t lb_unshuffle_vectors(size_t width, const uint8_t *planes, size_t count, uint8_t *words);
