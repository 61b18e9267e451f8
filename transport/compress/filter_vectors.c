/* The filters for as many words at a time as a vector has bytes. Sorting bytes into even and odd
 * ones, once for each factor of two in the width, turns words into planes; interleaving as often
 * turns them back. */
#include "transport/compress/filter.h"

#include <sys/param.h>

#include "transport/compress/vectors.h"

#ifdef LB_VECTOR_CODE
#define UNROLLED _Pragma("GCC unroll 8")
#define STEP sizeof(lb_simd)

LB_VECTOR_INLINE void separate(lb_simd *rows, size_t width)
{
    lb_simd old[LB_MAX_WORD];
    UNROLLED
    for (size_t i = 0; i < width; i++)
        old[i] = rows[i];
    UNROLLED
    for (size_t i = 0; i < width / 2; i++)
        lb_vector_deinterleave(old[2 * i], old[2 * i + 1], &rows[i], &rows[i + width / 2]);
}

LB_VECTOR_INLINE void interleave(lb_simd *rows, size_t width)
{
    lb_simd old[LB_MAX_WORD];
    UNROLLED
    for (size_t i = 0; i < width; i++)
        old[i] = rows[i];
    UNROLLED
    for (size_t i = 0; i < width / 2; i++)
        lb_vector_interleave(old[i], old[i + width / 2], &rows[2 * i], &rows[2 * i + 1]);
}

LB_VECTOR_INLINE lb_simd slopes(size_t width, const uint8_t *at)
{
    return lb_vector_subtract(width, lb_vector_load(at), lb_vector_load(at - width));
}

LB_VECTOR_INLINE lb_simd differences(size_t width, unsigned order, const uint8_t *at)
{
    lb_simd digits = lb_vector_of((uint8_t)LB_NEGATIVE_DIGITS);
    lb_simd row = slopes(width, at);
    if (order == 2)
        row = lb_vector_subtract(width, row, slopes(width, at - width));
    return lb_vector_add(width, row, digits) ^ digits;
}

LB_VECTOR_INLINE size_t apply(size_t width, unsigned order, const uint8_t *words, size_t count,
                              uint8_t *planes)
{
    size_t word = LB_MAX_FILTER_ORDER;
    while (word < count && count >= LB_MAX_FILTER_ORDER + STEP) {
        word = MIN(word, count - STEP); /* The last step repeats a part of the one before. */
        lb_simd rows[LB_MAX_WORD];
        UNROLLED
        for (size_t i = 0; i < width; i++) {
            const uint8_t *at = words + word * width + i * STEP;
            rows[i] = order ? differences(width, order, at) : lb_vector_load(at);
        }
        separate(rows, width);
        separate(rows, width);
        if (width == 8)
            separate(rows, width);
        UNROLLED
        for (size_t i = 0; i < width; i++)
            lb_vector_store(planes + i * count + word, rows[i]);
        word += STEP;
    }
    return word;
}

LB_VECTOR_INLINE size_t unshuffle(size_t width, const uint8_t *planes, size_t count, uint8_t *words)
{
    size_t word = 0;
    while (word < count && count >= STEP) {
        word = MIN(word, count - STEP);
        lb_simd rows[LB_MAX_WORD];
        UNROLLED
        for (size_t i = 0; i < width; i++)
            rows[i] = lb_vector_load(planes + i * count + word);
        interleave(rows, width);
        interleave(rows, width);
        if (width == 8)
            interleave(rows, width);
        UNROLLED
        for (size_t i = 0; i < width; i++)
            lb_vector_store(words + word * width + i * STEP, rows[i]);
        word += STEP;
    }
    return word;
}

/* With the width a constant, the rows stay in registers. */
LB_VECTOR_CODE static size_t apply_any(lb_filter filter, const uint8_t *words, size_t count,
                                       uint8_t *planes)
{
    unsigned order = lb_filter_order(filter);
    return lb_filter_width(filter) == 4 ? apply(4, order, words, count, planes)
                                        : apply(8, order, words, count, planes);
}

LB_VECTOR_CODE static size_t unshuffle_any(size_t width, const uint8_t *planes, size_t count,
                                           uint8_t *words)
{
    return width == 4 ? unshuffle(4, planes, count, words) : unshuffle(8, planes, count, words);
}
#endif

size_t lb_filter_apply_vectors(lb_filter filter, const uint8_t *words, size_t count,
                               uint8_t *planes)
{
#ifdef LB_VECTOR_CODE
    if (lb_has_vectors())
        return apply_any(filter, words, count, planes);
#endif
    (void)filter, (void)words, (void)count, (void)planes;
    return LB_MAX_FILTER_ORDER;
}

size_t lb_unshuffle_vectors(size_t width, const uint8_t *planes, size_t count, uint8_t *words)
{
#ifdef LB_VECTOR_CODE
    if (lb_has_vectors())
        return unshuffle_any(width, planes, count, words);
#endif
    (void)width, (void)planes, (void)count, (void)words;
    return 0;
}
