/* Seeded payloads of the kinds that programs send. */
#pragma once

#include <math.h>

#include "common/tests/unit.h"

typedef enum {
    DATA_NOISE,
    DATA_ZEROS,
    DATA_DIGITS,
    DATA_KEYS,    /* 32-bit, ten random bits each */
    DATA_FLOATS,  /* a smooth float32 curve */
    DATA_DOUBLES, /* a smooth float64 curve */
    DATA_KINDS,
} data_kind;

static inline void make_data(data_kind kind, uint64_t seed, uint8_t *bytes, size_t size)
{
    size_t width = kind == DATA_DIGITS ? 1 : kind == DATA_KEYS || kind == DATA_FLOATS ? 4 : 8;
    double phase = (double)(seed % 100);
    for (size_t at = 0; at < size; at += width) {
        uint64_t noise = unit_random(&seed);
        double curve = 2 + sin(phase + 1e-5 * (double)at);
        union {
            uint64_t bits;
            float single;
            double wide;
        } word = {.bits = kind == DATA_NOISE ? noise : 0};
        if (kind == DATA_DIGITS)
            word.bits = '0' + noise % 10;
        else if (kind == DATA_KEYS)
            word.bits = 0x12345400 + noise % 1024;
        else if (kind == DATA_FLOATS)
            word.single = (float)curve;
        else if (kind == DATA_DOUBLES)
            word.wide = curve;
        memcpy(bytes + at, &word, size - at < width ? size - at : width);
    }
}
