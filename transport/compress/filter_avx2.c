/* The filters for 32 words at a time. Sorting bytes into even and odd ones, once for each factor of
 * two in the width, turns words into planes; interleaving as often turns them back. */
#include "transport/compress/filter.h"

#include <immintrin.h>

#define AVX2 __attribute__((target("avx2")))
#define INLINE_AVX2 static inline __attribute__((target("avx2"), always_inline))
#define UNROLLED _Pragma("GCC unroll 8")

enum {
    STEP = 32,
    WIDEST = 8,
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
    __m256i old[WIDEST];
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
    __m256i old[WIDEST];
    UNROLLED
    for (size_t i = 0; i < width; i++)
        old[i] = _mm256_permute4x64_epi64(rows[i], MIDDLE_QUARTERS_SWAPPED);
    UNROLLED
    for (size_t i = 0; i < width / 2; i++) {
        rows[2 * i] = _mm256_unpacklo_epi8(old[i], old[i + width / 2]);
        rows[2 * i + 1] = _mm256_unpackhi_epi8(old[i], old[i + width / 2]);
    }
}

/* Adds to each byte all those before it, and the carry, which it then moves on. */
INLINE_AVX2 __m256i accumulate(__m256i row, __m256i *carry)
{
    __m256i last = _mm256_set1_epi8(15);
    row = _mm256_add_epi8(row, _mm256_slli_si256(row, 1));
    row = _mm256_add_epi8(row, _mm256_slli_si256(row, 2));
    row = _mm256_add_epi8(row, _mm256_slli_si256(row, 4));
    row = _mm256_add_epi8(row, _mm256_slli_si256(row, 8));
    __m256i totals = _mm256_shuffle_epi8(row, last); /* of each half */
    row = _mm256_add_epi8(row, _mm256_permute2x128_si256(totals, totals, 0x08));
    row = _mm256_add_epi8(row, *carry);
    totals = _mm256_shuffle_epi8(row, last);
    *carry = _mm256_permute2x128_si256(totals, totals, 0x11);
    return row;
}

INLINE_AVX2 size_t apply(size_t width, bool delta, const uint8_t *words, size_t count,
                         uint8_t *planes)
{
    size_t word = 1;
    for (; word + STEP <= count; word += STEP) {
        __m256i rows[WIDEST];
        UNROLLED
        for (size_t i = 0; i < width; i++) {
            const uint8_t *at = words + word * width + i * STEP;
            rows[i] = delta ? _mm256_sub_epi8(load(at), load(at - width)) : load(at);
        }
        separate(rows, width);
        separate(rows, width);
        if (width == 8)
            separate(rows, width);
        UNROLLED
        for (size_t i = 0; i < width; i++)
            _mm256_storeu_si256((__m256i *)(planes + i * count + word), rows[i]);
    }
    return word;
}

INLINE_AVX2 size_t undo(size_t width, bool delta, const uint8_t *planes, size_t count,
                        uint8_t *words)
{
    __m256i carries[WIDEST];
    for (size_t i = 0; i < width; i++)
        carries[i] = _mm256_set1_epi8((char)words[i]);
    size_t word = 1;
    for (; word + STEP <= count; word += STEP) {
        __m256i rows[WIDEST];
        UNROLLED
        for (size_t i = 0; i < width; i++) {
            rows[i] = load(planes + i * count + word);
            if (delta)
                rows[i] = accumulate(rows[i], &carries[i]);
        }
        interleave(rows, width);
        interleave(rows, width);
        if (width == 8)
            interleave(rows, width);
        UNROLLED
        for (size_t i = 0; i < width; i++)
            _mm256_storeu_si256((__m256i *)(words + word * width + i * STEP), rows[i]);
    }
    return word;
}

/* With the width a constant, the rows stay in registers. */
AVX2 size_t lb_filter_apply_avx2(lb_filter filter, const uint8_t *words, size_t count,
                                 uint8_t *planes)
{
    bool delta = lb_filter_has_delta(filter);
    return lb_filter_width(filter) == 4 ? apply(4, delta, words, count, planes)
                                        : apply(8, delta, words, count, planes);
}

AVX2 size_t lb_filter_undo_avx2(lb_filter filter, const uint8_t *planes, size_t count,
                                uint8_t *words)
{
    bool delta = lb_filter_has_delta(filter);
    return lb_filter_width(filter) == 4 ? undo(4, delta, planes, count, words)
                                        : undo(8, delta, planes, count, words);
}
