/* The format: the plain size's low 16 bits, and the least byte. If all bytes are equal, that is
 * all. Otherwise there follow four bits for each group's width, the bytes that make no whole group,
 * and the groups. A group of width w is four runs of w bytes, each of which holds eight values. */
#include "transport/compress/bit_packing.h"

#include <endian.h>
#include <string.h>
#include <sys/param.h>

#include "transport/wire/bytes.h"

#ifdef __x86_64__
#define VECTORISED __attribute__((target_clones("avx2", "default")))
#else
#define VECTORISED
#endif
#define INLINE static inline __attribute__((always_inline))

enum {
    HEADER = 3,
    GROUP = 32,
    RUNS = 4,
    MAX_WIDTH = 8,
};

typedef uint64_t runs __attribute__((vector_size(GROUP)));

#define EACH_BYTE 0x0101010101010101U
#define EACH_PAIR 0x0001000100010001U
#define EACH_HALF 0x0000000100000001U

typedef struct {
    size_t groups;
    size_t rest, data; /* offsets of the bytes that make no group, and of the groups */
} layout;

static layout layout_of(size_t plain_size)
{
    size_t groups = plain_size / GROUP;
    size_t rest = HEADER + (groups + 1) / 2;
    return (layout){groups, rest, rest + plain_size % GROUP};
}

INLINE unsigned width_of(const uint8_t *packed, size_t group)
{
    return packed[HEADER + group / 2] >> group % 2 * 4 & 0xf;
}

/* Returns whether the bytes differ. */
INLINE bool find_least(const uint8_t *plain, size_t size, uint8_t *least)
{
    uint8_t lows[GROUP];
    uint8_t highs[GROUP] = {0};
    memset(lows, UINT8_MAX, sizeof lows);
    size_t at = 0;
    for (; at + GROUP <= size; at += GROUP) {
        for (size_t i = 0; i < GROUP; i++) {
            lows[i] = MIN(lows[i], plain[at + i]);
            highs[i] = MAX(highs[i], plain[at + i]);
        }
    }
    uint8_t low = UINT8_MAX;
    uint8_t high = 0;
    for (size_t i = 0; i < GROUP; i++) {
        low = MIN(low, lows[i]);
        high = MAX(high, highs[i]);
    }
    for (; at < size; at++) {
        low = MIN(low, plain[at]);
        high = MAX(high, plain[at]);
    }
    *least = low;
    return low < high;
}

/* Neighbouring values close up in three steps. It may write all GROUP bytes. Returns the width. */
INLINE unsigned pack_group(const uint8_t *plain, uint8_t least, uint8_t *packed)
{
    runs values;
    memcpy(&values, plain, GROUP);
    values -= least * EACH_BYTE;
    uint64_t any = values[0] | values[1] | values[2] | values[3];
    any |= any >> 32;
    any |= any >> 16;
    unsigned width = 31 - (unsigned)__builtin_clz(((any | any >> 8) & 0xff) << 1 | 1);
    values = (values & 0xff * EACH_PAIR) | (values & 0xff00 * EACH_PAIR) >> (8 - width);
    values = (values & 0xffff * EACH_HALF) | (values & 0xffff0000 * EACH_HALF) >> (16 - 2 * width);
    values = (values & UINT32_MAX) | values >> 32 << 4 * width;
#pragma GCC unroll 4
    for (size_t i = 0; i < RUNS; i++)
        memcpy(packed + i * width, &(uint64_t){htole64(values[i])}, sizeof(uint64_t));
    return width;
}

INLINE uint64_t run_at(const uint8_t *at)
{
    uint64_t run = 0;
    memcpy(&run, at, sizeof run);
    return le64toh(run);
}

/* It may read all GROUP bytes. */
INLINE void expand_group(const uint8_t *packed, size_t width, uint8_t least, uint8_t *plain)
{
    runs values = {run_at(packed), run_at(packed + width), run_at(packed + 2 * width),
                   run_at(packed + 3 * width)};
    uint64_t mask = (UINT64_C(1) << 4 * width) - 1;
    values = (values & mask) | (values >> 4 * width & mask) << 32;
    mask = ((UINT64_C(1) << 2 * width) - 1) * EACH_HALF;
    values = (values & mask) | (values >> 2 * width & mask) << 16;
    mask = ((UINT64_C(1) << width) - 1) * EACH_PAIR;
    values = (values & mask) | (values >> width & mask) << 8;
    values += least * EACH_BYTE;
    memcpy(plain, &values, GROUP);
}

VECTORISED static size_t pack(const uint8_t *plain, size_t size, uint8_t *packed, size_t capacity)
{
    uint8_t least = 0;
    bool differ = find_least(plain, size, &least);
    layout parts = layout_of(size);
    if (capacity < (differ ? parts.data : HEADER))
        return 0;
    lb_put16(packed, (uint16_t)size);
    packed[HEADER - 1] = least;
    if (!differ)
        return HEADER;
    memcpy(packed + parts.rest, plain + parts.groups * GROUP, size % GROUP);
    size_t used = parts.data;
    unsigned widths = 0;
    for (size_t group = 0; group < parts.groups; group++) {
        uint8_t spare[GROUP];
        bool has_room = capacity - used >= GROUP;
        size_t width = pack_group(plain + group * GROUP, least, has_room ? packed + used : spare);
        if (RUNS * width > capacity - used)
            return 0;
        if (!has_room)
            memcpy(packed + used, spare, RUNS * width);
        used += RUNS * width;
        widths = group % 2 ? widths | (unsigned)width << 4 : (unsigned)width;
        packed[HEADER + group / 2] = (uint8_t)widths;
    }
    return used;
}

VECTORISED static bool expand(const uint8_t *packed, size_t size, uint8_t *plain, size_t plain_size)
{
    if (size < HEADER || lb_get16(packed) != (uint16_t)plain_size)
        return false;
    uint8_t least = packed[HEADER - 1];
    if (size == HEADER) {
        memset(plain, least, plain_size);
        return true;
    }
    layout parts = layout_of(plain_size);
    if (size < parts.data)
        return false;
    memcpy(plain + parts.groups * GROUP, packed + parts.rest, plain_size % GROUP);
    size_t used = parts.data;
    for (size_t group = 0; group < parts.groups; group++) {
        size_t width = width_of(packed, group);
        if (width > MAX_WIDTH || RUNS * width > size - used)
            return false;
        uint8_t spare[GROUP];
        const uint8_t *from = packed + used;
        if (size - used < GROUP)
            from = memcpy(memset(spare, 0, GROUP), from, size - used);
        expand_group(from, width, least, plain + group * GROUP);
        used += RUNS * width;
    }
    return used == size;
}

size_t lb_bits_pack(const uint8_t *plain, size_t size, uint8_t *packed, size_t capacity)
{
    return pack(plain, size, packed, capacity);
}

bool lb_bits_expand(const uint8_t *packed, size_t size, uint8_t *plain, size_t plain_size)
{
    return expand(packed, size, plain, plain_size);
}
