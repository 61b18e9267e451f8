/* Hashing for checksums and test data. Not cryptographic. */
#pragma once

#include <stdint.h>

#define LB_MIX_STEP UINT64_C(0x9e3779b97f4a7c15)

/* SplitMix64's finaliser. It is one to one, so a changed input always changes the output. */
static inline uint64_t lb_mix(uint64_t value)
{
    value = (value ^ (value >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    value = (value ^ (value >> 27)) * UINT64_C(0x94d049bb133111eb);
    return value ^ (value >> 31);
}

/* Folds a value into a key. The order of folding matters. */
static inline uint64_t lb_mix_in(uint64_t key, uint64_t value)
{
    return lb_mix(lb_mix(key + LB_MIX_STEP) ^ value);
}

/* The next number of a repeatable random sequence. */
static inline uint64_t lb_mix_next(uint64_t *state)
{
    return lb_mix(*state += LB_MIX_STEP);
}
