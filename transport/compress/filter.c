#include "transport/compress/filter.h"

#include <sys/param.h>

const char *const lb_filter_names[] = {"none",   "shuffle4", "shuffle8", "delta4",
                                       "delta8", "linear4",  "linear8"};

#define INLINE static inline __attribute__((always_inline))

/* Words before the first count as zero. */
INLINE uint64_t word_before(const uint8_t *words, size_t width, size_t index, size_t distance)
{
    return index < distance ? 0 : lb_word_at(words + (index - distance) * width, width);
}

void lb_filter_apply_portably(lb_filter filter, const uint8_t *words, size_t count, size_t first,
                              size_t last, uint8_t *planes)
{
    size_t width = lb_filter_width(filter);
    unsigned order = lb_filter_order(filter);
    for (size_t i = first; i < last; i++) {
        uint64_t word = word_before(words, width, i, 0);
        if (order == 1)
            word = lb_to_negabinary(word - word_before(words, width, i, 1));
        else if (order == 2)
            word = lb_to_negabinary(word - 2 * word_before(words, width, i, 1) +
                                    word_before(words, width, i, 2));
        for (size_t plane = 0; plane < width; plane++)
            planes[plane * count + i] = (uint8_t)(word >> 8 * plane);
    }
}

void lb_filter_apply(lb_filter filter, const uint8_t *words, size_t count, uint8_t *planes)
{
    lb_filter_apply_portably(filter, words, count, 0, MIN(count, LB_MAX_FILTER_ORDER), planes);
    size_t done = lb_filter_apply_vectors(filter, words, count, planes);
    lb_filter_apply_portably(filter, words, count, done, count, planes);
}

INLINE void sum_up(size_t width, unsigned order, uint8_t *words, size_t count)
{
    uint64_t slope = 0;
    uint64_t word = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        uint64_t difference =
            (lb_word_at(words + i * width, width) ^ LB_NEGATIVE_DIGITS) - LB_NEGATIVE_DIGITS;
        slope = order == 2 ? slope + difference : difference;
        word += slope;
        memcpy(words + i * width, &(uint64_t){htole64(word)}, width);
    }
}

void lb_filter_undo(lb_filter filter, const uint8_t *planes, size_t count, uint8_t *words)
{
    size_t width = lb_filter_width(filter);
    size_t done = lb_unshuffle_vectors(width, planes, count, words);
    for (size_t i = done; i < count; i++)
        for (size_t plane = 0; plane < width; plane++)
            words[i * width + plane] = planes[plane * count + i];
    /* Constant arguments give each filter a loop of its own. */
    if (filter == LB_FILTER_DELTA4)
        sum_up(4, 1, words, count);
    else if (filter == LB_FILTER_DELTA8)
        sum_up(8, 1, words, count);
    else if (filter == LB_FILTER_LINEAR4)
        sum_up(4, 2, words, count);
    else if (filter == LB_FILTER_LINEAR8)
        sum_up(8, 2, words, count);
}
