#include "transport/compress/classifier.h"

#include "common/memory.h"

enum {
    SPOTS = 8,
    SPOT_SIZE = 128,
    LOOKED_AT = SPOTS * SPOT_SIZE,
    LARGE_BLOCK = 8192, /* codecs' fixed costs matter below this */
};

static unsigned count_equal(const uint8_t *block, size_t size, size_t lag)
{
    unsigned total = 0;
    for (size_t spot = 0; spot < SPOTS; spot++) {
        const uint8_t *at = block + (size - SPOT_SIZE - 8) / (SPOTS - 1) * spot;
        uint8_t equal = 0;
        for (size_t i = 0; i < SPOT_SIZE; i++)
            equal += at[i] == at[i + lag];
        total += equal;
    }
    return total;
}

static bool stands_out(unsigned count, unsigned background)
{
    return count > background + background / 4 + LOOKED_AT / 64;
}

/* In an array of numbers, a byte more often equals the one a word on than one at an odd distance.
 */
lb_kind lb_probe(const uint8_t *block, size_t size)
{
    static const unsigned percent_steps[] = {2, 18, 40, 80};
    unsigned at4 = count_equal(block, size, 4);
    unsigned at5 = count_equal(block, size, 5);
    unsigned at8 = count_equal(block, size, 8);
    size_t width = stands_out(at8, at4) ? 8 : stands_out(at4, at5) ? 4 : 1;
    unsigned sameness = 0;
    while (sameness < LB_COUNT(percent_steps) &&
           100 * at8 >= percent_steps[sameness] * (unsigned)LOOKED_AT)
        sameness++;
    return (lb_kind){.index = (sameness * 3 + (unsigned)width / 4) * 2 + (size >= LARGE_BLOCK),
                     .width = width};
}
