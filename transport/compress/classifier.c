#include "transport/compress/classifier.h"

#include "common/memory.h"

enum {
    SAMPLES = 8,
    SAMPLE_SIZE = 128,
    SAMPLED_BYTES = SAMPLES * SAMPLE_SIZE,
    LARGE_BLOCK = 8192, /* codecs' fixed costs matter below this */
};

static unsigned count_equal(const uint8_t *block, size_t size, size_t lag)
{
    unsigned total = 0;
    for (size_t sample = 0; sample < SAMPLES; sample++) {
        const uint8_t *at = block + (size - SAMPLE_SIZE - 8) / (SAMPLES - 1) * sample;
        uint8_t equal = 0;
        for (size_t i = 0; i < SAMPLE_SIZE; i++)
            equal += at[i] == at[i + lag];
        total += equal;
    }
    return total;
}

static bool stands_out(unsigned count, unsigned background)
{
    return count > background + background / 4 + SAMPLED_BYTES / 64;
}

/* In an array of numbers, bytes that are a word apart are equal more often than bytes at an odd
 * distance. */
lb_data_class lb_classify(const uint8_t *block, size_t size)
{
    static const unsigned percent_steps[] = {2, 18, 40, 80};
    unsigned at4 = count_equal(block, size, 4);
    unsigned at5 = count_equal(block, size, 5);
    unsigned at8 = count_equal(block, size, 8);
    size_t width = stands_out(at8, at4) ? 8 : stands_out(at4, at5) ? 4 : 1;
    unsigned similarity = 0;
    while (similarity < LB_COUNT(percent_steps) &&
           100 * at8 >= percent_steps[similarity] * (unsigned)SAMPLED_BYTES)
        similarity++;
    return (lb_data_class){.index =
                               (similarity * 3 + (unsigned)width / 4) * 2 + (size >= LARGE_BLOCK),
                           .width = width};
}
