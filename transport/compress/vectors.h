/* The few operations on vectors of bytes that the filters need, in AVX2 and in NEON. On any other
 * processor LB_VECTOR_CODE is not defined.
 *
 * `width` is the bytes in a word, 4 or 8. Deinterleaving two vectors gives their even bytes and
 * their odd bytes, and interleaving undoes that. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LB_VECTOR_INLINE LB_VECTOR_CODE static inline __attribute__((always_inline))

#if defined __x86_64__
#include <immintrin.h>

#define LB_VECTOR_CODE __attribute__((target("avx2")))
#define LB_MIDDLE_QUARTERS_SWAPPED 0xd8 /* AVX2 packs and unpacks each half by itself. */

typedef __m256i lb_simd;

static inline bool lb_has_vectors(void)
{
    return __builtin_cpu_supports("avx2");
}

LB_VECTOR_INLINE lb_simd lb_vector_load(const uint8_t *at)
{
    return _mm256_loadu_si256((const __m256i *)at);
}

LB_VECTOR_INLINE void lb_vector_store(uint8_t *at, lb_simd bytes)
{
    _mm256_storeu_si256((__m256i *)at, bytes);
}

LB_VECTOR_INLINE lb_simd lb_vector_of(uint8_t byte)
{
    return _mm256_set1_epi8((char)byte);
}

LB_VECTOR_INLINE lb_simd lb_vector_add(size_t width, lb_simd a, lb_simd b)
{
    return width == 4 ? _mm256_add_epi32(a, b) : _mm256_add_epi64(a, b);
}

LB_VECTOR_INLINE lb_simd lb_vector_subtract(size_t width, lb_simd a, lb_simd b)
{
    return width == 4 ? _mm256_sub_epi32(a, b) : _mm256_sub_epi64(a, b);
}

LB_VECTOR_INLINE void lb_vector_deinterleave(lb_simd a, lb_simd b, lb_simd *even, lb_simd *odd)
{
    lb_simd low = _mm256_set1_epi16(0xff);
    *even =
        _mm256_permute4x64_epi64(_mm256_packus_epi16(a & low, b & low), LB_MIDDLE_QUARTERS_SWAPPED);
    *odd = _mm256_permute4x64_epi64(
        _mm256_packus_epi16(_mm256_srli_epi16(a, 8), _mm256_srli_epi16(b, 8)),
        LB_MIDDLE_QUARTERS_SWAPPED);
}

LB_VECTOR_INLINE void lb_vector_interleave(lb_simd even, lb_simd odd, lb_simd *a, lb_simd *b)
{
    even = _mm256_permute4x64_epi64(even, LB_MIDDLE_QUARTERS_SWAPPED);
    odd = _mm256_permute4x64_epi64(odd, LB_MIDDLE_QUARTERS_SWAPPED);
    *a = _mm256_unpacklo_epi8(even, odd);
    *b = _mm256_unpackhi_epi8(even, odd);
}

#elif defined __AARCH64EL__
#include <arm_neon.h>

#define LB_VECTOR_CODE

typedef uint8x16_t lb_simd;

static inline bool lb_has_vectors(void)
{
    return true;
}

LB_VECTOR_INLINE lb_simd lb_vector_load(const uint8_t *at)
{
    return vld1q_u8(at);
}

LB_VECTOR_INLINE void lb_vector_store(uint8_t *at, lb_simd bytes)
{
    vst1q_u8(at, bytes);
}

LB_VECTOR_INLINE lb_simd lb_vector_of(uint8_t byte)
{
    return vdupq_n_u8(byte);
}

LB_VECTOR_INLINE lb_simd lb_vector_add(size_t width, lb_simd a, lb_simd b)
{
    if (width == 4)
        return vreinterpretq_u8_u32(vaddq_u32(vreinterpretq_u32_u8(a), vreinterpretq_u32_u8(b)));
    return vreinterpretq_u8_u64(vaddq_u64(vreinterpretq_u64_u8(a), vreinterpretq_u64_u8(b)));
}

LB_VECTOR_INLINE lb_simd lb_vector_subtract(size_t width, lb_simd a, lb_simd b)
{
    if (width == 4)
        return vreinterpretq_u8_u32(vsubq_u32(vreinterpretq_u32_u8(a), vreinterpretq_u32_u8(b)));
    return vreinterpretq_u8_u64(vsubq_u64(vreinterpretq_u64_u8(a), vreinterpretq_u64_u8(b)));
}

LB_VECTOR_INLINE void lb_vector_deinterleave(lb_simd a, lb_simd b, lb_simd *even, lb_simd *odd)
{
    *even = vuzp1q_u8(a, b);
    *odd = vuzp2q_u8(a, b);
}

LB_VECTOR_INLINE void lb_vector_interleave(lb_simd even, lb_simd odd, lb_simd *a, lb_simd *b)
{
    *a = vzip1q_u8(even, odd);
    *b = vzip2q_u8(even, odd);
}
#endif
