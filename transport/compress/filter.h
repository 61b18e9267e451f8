/* Filters that make arrays of numbers compressible. Shuffling puts the first bytes of all words
 * together, then the second bytes, and so on: a plane each. Delta also replaces each byte by its
 * difference from the one before it in its plane. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum {
    LB_FILTER_NONE,
    LB_FILTER_SHUFFLE4,
    LB_FILTER_SHUFFLE8,
    LB_FILTER_DELTA4,
    LB_FILTER_DELTA8,
    LB_FILTER_COUNT,
} lb_filter;

extern const char *const lb_filter_names[LB_FILTER_COUNT]; /* as users write them */

static inline size_t lb_filter_width(lb_filter filter)
{
    if (filter == LB_FILTER_NONE)
        return 1;
    return filter == LB_FILTER_SHUFFLE4 || filter == LB_FILTER_DELTA4 ? 4 : 8;
}

static inline bool lb_filter_has_delta(lb_filter filter)
{
    return filter >= LB_FILTER_DELTA4;
}

/* For any filter but none. There are `count` words, and each plane has `count` bytes.
 * Both use AVX2 where the CPU has it. */
void lb_filter_apply(lb_filter filter, const uint8_t *words, size_t count, uint8_t *planes);
void lb_filter_undo(lb_filter filter, const uint8_t *planes, size_t count, uint8_t *words);

/* The portable code, for words `first` up to `last` of `count`. Those before must be done. */
void lb_filter_apply_portably(lb_filter filter, const uint8_t *words, size_t count, size_t first,
                              size_t last, uint8_t *planes);
void lb_filter_undo_portably(lb_filter filter, const uint8_t *planes, size_t count, size_t first,
                             size_t last, uint8_t *words);

/* The vector code, on x86-64 only, from word 1 on. Returns the first word that it leaves undone. */
size_t lb_filter_apply_avx2(lb_filter filter, const uint8_t *words, size_t count, uint8_t *planes);
size_t lb_filter_undo_avx2(lb_filter filter, const uint8_t *planes, size_t count, uint8_t *words);
