/* The filters for 32 words at a time. Sorting bytes into even and odd ones, once for each factor of
 * two in the width, turns words into planes; interleaving as often turns them back. */
#include "transport/compress/filter.h"

#include <immintrin.h>
#include <sys/param.h>

#define AVX2 __attribute__((target("avx2")))
#define INLINE_AVX2 static inline __attribute__((target("avx2"), always_inline))
#define UNROLLED _Pragma("GCC unroll 8")

enum {
    STEP = 32,
    MIDDLE_QUARTERS_SWAPPED = 0xd8,
};

INLINE_AVX2 __m256i load(const uint8_t *at)
{
    return _mm256_loadu_si256((const __m256i *)at);
}

INLINE_AVX2 __m256i narrow(__m256i a, __m256i b)
{
    return _mm256_permute4x64_epi64(_mm256_packus_epi16(a, b), MIDDLE_QUARTERS_SWAPPED);
}

INLINE_AVX2 void separate(__m256i *rows, size_t width)
{
    __m256i low = _mm256_set1_epi16(0xff);
    __m256i old[LB_MAX_WORD];
    UNROLLED
    for (size_t i = 0; i < width; i++)
        old[i] = rows[i];
    UNROLLED
    for (size_t i = 0; i < width / 2; i++) {
        __m256i a = old[2 * i];
        __m256i b = old[2 * i + 1];
        rows[i] = narrow(_mm256_and_si256(a, low), _mm256_and_si256(b, low));
        rows[i + width / 2] = narrow(_mm256_srli_epi16(a, 8), _mm256_srli_epi16(b, 8));
    }
}

INLINE_AVX2 void interleave(__m256i *rows, size_t width)
{
    __m256i old[LB_MAX_WORD];
    UNROLLED
    for (size_t i = 0; i < width; i++)
        old[i] = _mm256_permute4x64_epi64(rows[i], MIDDLE_QUARTERS_SWAPPED);
    UNROLLED
    for (size_t i = 0; i < width / 2; i++) {
        rows[2 * i] = _mm256_unpacklo_epi8(old[i], old[i + width / 2]);
        rows[2 * i + 1] = _mm256_unpackhi_epi8(old[i], old[i + width / 2]);
    }
}

INLINE_AVX2 __m256i subtract(size_t width, __m256i a, __m256i b)
{
    return width == 4 ? _mm256_sub_epi32(a, b) : _mm256_sub_epi64(a, b);
}

INLINE_AVX2 __m256i differences(size_t width, unsigned order, const uint8_t *at)
{
    __m256i digits = _mm256_set1_epi8((char)LB_NEGATIVE_DIGITS);
    __m256i row = subtract(width, load(at), load(at - width));
    if (order == 2)
        row = subtract(width, row, subtract(width, load(at - width), load(at - 2 * width)));
    row = width == 4 ? _mm256_add_epi32(row, digits) : _mm256_add_epi64(row, digits);
    return _mm256_xor_si256(row, digits);
}

INLINE_AVX2 size_t apply(size_t width, unsigned order, const uint8_t *words, size_t count,
                         uint8_t *planes)
{
    size_t word = LB_MAX_FILTER_ORDER;
    while (word < count && count >= LB_MAX_FILTER_ORDER + STEP) {
        word = MIN(word, count - STEP); /* The last step repeats a part of the one before. */
        __m256i rows[LB_MAX_WORD];
        UNROLLED
        for (size_t i = 0; i < width; i++) {
            const uint8_t *at = words + word * width + i * STEP;
            rows[i] = order ? differences(width, order, at) : load(at);
        }
        separate(rows, width);
        separate(rows, width);
        if (width == 8)
            separate(rows, width);
        UNROLLED
        for (size_t i = 0; i < width; i++)
            _mm256_storeu_si256((__m256i *)(planes + i * count + word), rows[i]);
        word += STEP;
    }
    return word;
}

INLINE_AVX2 size_t unshuffle(size_t width, const uint8_t *planes, size_t count, uint8_t *words)
{
    size_t word = 0;
    while (word < count && count >= STEP) {
        word = MIN(word, count - STEP);
        __m256i rows[LB_MAX_WORD];
        UNROLLED
        for (size_t i = 0; i < width; i++)
            rows[i] = load(planes + i * count + word);
        interleave(rows, width);
        interleave(rows, width);
        if (width == 8)
            interleave(rows, width);
        UNROLLED
        for (size_t i = 0; i < width; i++)
            _mm256_storeu_si256((__m256i *)(words + word * width + i * STEP), rows[i]);
        word += STEP;
    }
    return word;
}

/* With the width a constant, the rows stay in registers. */
AVX2 size_t lb_filter_apply_avx2(lb_filter filter, const uint8_t *words, size_t count,
                                 uint8_t *planes)
{
    unsigned order = lb_filter_order(filter);
    return lb_filter_width(filter) == 4 ? apply(4, order, words, count, planes)
                                        : apply(8, order, words, count, planes);
}

AVX2 size_t lb_unshuffle_avx2(size_t width, const uint8_t *planes, size_t count, uint8_t *words)
{
    return width == 4 ? unshuffle(4, planes, count, words) : unshuffle(8, planes, count, words);
}
