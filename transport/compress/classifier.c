#include "transport/compress/classifier.h"

#include "common/memory.h"

enum {
    SAMPLES = 8,
    SAMPLE_SIZE = 128,
    SAMPLED_BYTES = SAMPLES * SAMPLE_SIZE,
    WORDS_PER_SAMPLE = 4, /* for the choice of a filter */
    LARGE_BLOCK = 8192,   /* codecs' fixed costs matter below this */
};

static const uint8_t *sample_at(const uint8_t *block, size_t size, size_t sample)
{
    size_t spacing = (size - SAMPLE_SIZE - LB_MAX_WORD) / (SAMPLES - 1);
    return block + spacing / LB_MAX_WORD * LB_MAX_WORD * sample;
}

static unsigned count_equal(const uint8_t *block, size_t size, size_t lag)
{
    unsigned total = 0;
    for (size_t sample = 0; sample < SAMPLES; sample++) {
        const uint8_t *at = sample_at(block, size, sample);
        uint8_t equal = 0;
        for (size_t i = 0; i < SAMPLE_SIZE; i++)
            equal += at[i] == at[i + lag];
        total += equal;
    }
    return total;
}

static bool stands_out(unsigned count, unsigned background)
{
    return count > background + background / 4 + SAMPLED_BYTES / 32;
}

static unsigned bits_in(uint64_t word, size_t width)
{
    word = width == 4 ? (uint32_t)word : word;
    return word ? 64 - (unsigned)__builtin_clzll(word) : 0;
}

/* Counts the bits that each filter would leave. Without differences, those are the bits in which a
 * word differs from a distant one. A higher order must save a bit a word. */
static unsigned best_order(const uint8_t *block, size_t size, size_t width)
{
    unsigned bits[LB_MAX_FILTER_ORDER + 1] = {0};
    for (size_t sample = 0; sample < SAMPLES; sample++) {
        const uint8_t *at = sample_at(block, size, sample);
        const uint8_t *distant = sample_at(block, size, (sample + 1) % SAMPLES);
        for (size_t i = 0; i < WORDS_PER_SAMPLE; i++, at += width) {
            uint64_t middle = lb_word_at(at + width, width);
            uint64_t slope = middle - lb_word_at(at, width);
            uint64_t bend = lb_word_at(at + 2 * width, width) - middle - slope;
            bits[0] += bits_in(middle ^ lb_word_at(distant + i * width, width), width);
            bits[1] += bits_in(lb_to_negabinary(slope), width);
            bits[2] += bits_in(lb_to_negabinary(bend), width);
        }
    }
    unsigned best = 0;
    for (unsigned order = 1; order <= LB_MAX_FILTER_ORDER; order++)
        if (bits[order] + SAMPLES * WORDS_PER_SAMPLE < bits[best])
            best = order;
    return best;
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
    lb_filter filter = lb_filter_with(width, width > 1 ? best_order(block, size, width) : 0);
    return (lb_data_class){(similarity * LB_FILTER_COUNT + filter) * 2 + (size >= LARGE_BLOCK),
                           filter};
}
