#include "workloads/pingpong/payload.h"

#include <string.h>

#include "workloads/shared/mix.h"

typedef struct {
    uint64_t random;
    uint64_t bucket;
    double height, slope, step;
} source;

static uint64_t next_zeros(source *from)
{
    (void)from;
    return 0;
}

/* The leading decimal digits of a random fraction. */
static uint64_t next_digits(source *from)
{
    const int bits = 60;
    uint64_t fraction = lb_mix_next(&from->random), word = 0;
    for (int digit = 0; digit < 8; digit++) {
        fraction = (fraction & ((UINT64_C(1) << bits) - 1)) * 10;
        word = word << 8 | ('0' + (fraction >> bits));
    }
    return word;
}

static uint64_t next_keys(source *from)
{
    const uint64_t both_halves = UINT64_C(1) << 32 | 1;
    return from->bucket * both_halves | (lb_mix_next(&from->random) & 1023 * both_halves);
}

/* An oscillator, not sin(), whose last bit may differ between the two ends' machines. */
static uint64_t next_floats(source *from)
{
    from->slope -= from->step * from->height;
    from->height += from->step * from->slope;
    double value = 3 + from->height;
    uint64_t word;
    memcpy(&word, &value, sizeof word);
    return word;
}

static uint64_t next_random(source *from)
{
    return lb_mix_next(&from->random);
}

static const struct {
    const char *name;
    uint64_t (*next)(source *from);
} kinds[] = {
    [LB_PAYLOAD_ZEROS] = {"zeros", next_zeros},    [LB_PAYLOAD_DIGITS] = {"digits", next_digits},
    [LB_PAYLOAD_KEYS] = {"keys", next_keys},       [LB_PAYLOAD_FLOATS] = {"floats", next_floats},
    [LB_PAYLOAD_RANDOM] = {"random", next_random},
};

const char *lb_payload_name(lb_payload kind)
{
    return kinds[kind].name;
}

static double next_fraction(uint64_t *random)
{
    return (double)(lb_mix_next(random) >> 11) * 0x1p-53;
}

void lb_payload_fill(lb_payload kind, uint64_t key, void *buffer, size_t bytes)
{
    source from = {.random = key};
    from.bucket = (lb_mix_next(&from.random) >> 43) * 1024; /* keys stay below 2^31 */
    from.height = 2 * next_fraction(&from.random) - 1;
    from.slope = 0.5 + next_fraction(&from.random) / 2;
    from.step = (1 + next_fraction(&from.random)) / 1024;

    char *cursor = buffer;
    uint64_t word;
    for (; bytes >= sizeof word; bytes -= sizeof word, cursor += sizeof word) {
        word = kinds[kind].next(&from);
        memcpy(cursor, &word, sizeof word);
    }
    word = kinds[kind].next(&from);
    memcpy(cursor, &word, bytes);
}
