/* Filters and codecs on single blocks: round trips, sizes and ratios. */
#include <stdlib.h>

#include "common/memory.h"
#include "transport/compress/bit_packing.h"
#include "transport/compress/block.h"
#include "transport/compress/classifier.h"
#include "transport/tests/data.h"

static lb_block_state blocks;
static uint8_t plain[LB_MAX_BLOCK];

static void filters_give_the_planes_that_their_names_say(void **state)
{
    (void)state;
    const uint8_t words[] = {1, 2, 3, 4, 11, 22, 33, 3};
    uint8_t planes[16];
    lb_filter_apply(LB_FILTER_SHUFFLE4, words, 2, planes);
    assert_memory_equal(planes, ((uint8_t[]){1, 11, 2, 22, 3, 33, 4, 3}), 8);
    /* Words 255, 256, 255 and 254. In base -2, 255 is 0x103, -1 is 3, -2 is 2 and -254 is 0x306. */
    const uint8_t steps[] = {255, 0, 0, 0, 0, 1, 0, 0, 255, 0, 0, 0, 254, 0, 0, 0};
    lb_filter_apply(LB_FILTER_DELTA4, steps, 4, planes);
    assert_memory_equal(planes, ((uint8_t[16]){3, 1, 3, 3, 1}), 16);
    lb_filter_apply(LB_FILTER_LINEAR4, steps, 4, planes);
    assert_memory_equal(planes, ((uint8_t[16]){3, 6, 2, 0, 1, 3}), 16);
}

/* Buffers of the exact size, so that the sanitizer sees any vector that reaches too far. */
static void compare_with_portable(lb_filter filter, size_t count)
{
    size_t size = count * lb_filter_width(filter);
    uint8_t *words = lb_malloc(size);
    uint8_t *fast = lb_malloc(size);
    uint8_t *portable = lb_malloc(size);
    make_data(DATA_NOISE, count, words, size);
    lb_filter_apply(filter, words, count, fast);
    lb_filter_apply_portably(filter, words, count, 0, count, portable);
    assert_memory_equal(fast, portable, size);
    lb_filter_undo(filter, portable, count, fast);
    assert_memory_equal(fast, words, size);
    free(words);
    free(fast);
    free(portable);
}

static void the_vector_filters_agree_with_the_portable_ones(void **state)
{
    (void)state;
    for (int filter = LB_FILTER_SHUFFLE4; filter < LB_FILTER_COUNT; filter++)
        for (size_t count = 0; count < 8192; count += count < 200 ? 1 : 999)
            compare_with_portable(filter, count);
}

/* The test above would also pass if the portable code did all the work. */
static void the_vector_filters_leave_no_word_undone(void **state)
{
    (void)state;
#ifdef __x86_64__
    if (!__builtin_cpu_supports("avx2"))
        skip(); /* The processor has no AVX2. */
#elif !defined __AARCH64EL__
    skip(); /* There is no vector code for this processor. */
#endif
    enum {
        COUNT = 101
    };
    uint8_t planes[COUNT * LB_MAX_WORD];
    for (int filter = LB_FILTER_SHUFFLE4; filter < LB_FILTER_COUNT; filter++) {
        assert_int_equal(lb_filter_apply_vectors(filter, plain, COUNT, planes), COUNT);
        assert_int_equal(lb_unshuffle_vectors(lb_filter_width(filter), planes, COUNT, plain),
                         COUNT);
    }
}

/* Returns the size on the wire. */
static size_t round_trip(lb_codec_config config, size_t size)
{
    uint8_t *packed = lb_malloc(size);
    uint8_t *back = lb_malloc(size + 8);
    size_t packed_size = lb_block_pack(&blocks, config, plain, size, packed);
    if (packed_size) {
        assert_in_range(packed_size, 1, size - 1);
        assert_true(lb_block_expand(&blocks, config, packed, packed_size, back, size));
        assert_memory_equal(back, plain, size);
        assert_false(lb_block_expand(&blocks, config, packed, packed_size - 1, back, size));
        assert_false(lb_block_expand(&blocks, config, packed, packed_size, back, size + 8));
        /* It would inflate past the size stated here, and must not write there. */
        assert_false(lb_block_expand(&blocks, config, packed, packed_size, back + 16, size - 8));
    }
    free(packed);
    free(back);
    return packed_size ? packed_size : size;
}

static void every_configuration_is_lossless_and_exact_about_sizes(void **state)
{
    (void)state;
    const size_t sizes[] = {0, 1, 7, 9, 1024, 4099, 16389, LB_MAX_BLOCK};
    for (int kind = 0; kind < DATA_KINDS; kind++) {
        make_data(kind, 1, plain, sizeof plain);
        for (size_t codec = LB_CODEC_NONE + 1; codec < lb_codec_count; codec++)
            for (int filter = 0; filter < LB_FILTER_COUNT; filter++)
                for (size_t i = 0; i < LB_COUNT(sizes); i++)
                    if (sizes[i] >= 8 || kind == DATA_NOISE)
                        round_trip((lb_codec_config){codec, filter}, sizes[i]);
    }
}

/* A codec that never compresses would pass the test above. */
static void every_configuration_shrinks_zeros(void **state)
{
    (void)state;
    make_data(DATA_ZEROS, 1, plain, sizeof plain);
    for (size_t codec = LB_CODEC_NONE + 1; codec < lb_codec_count; codec++)
        for (int filter = 0; filter < LB_FILTER_COUNT; filter++)
            assert_in_range(round_trip((lb_codec_config){codec, filter}, sizeof plain), 1,
                            sizeof plain / 4);
}

static void a_name_leads_to_its_first_variant(void **state)
{
    (void)state;
    assert_int_equal(lb_codec_named("off"), LB_CODEC_NONE);
    assert_int_equal(lb_codec_named("ZSTD"), LB_CODEC_ZSTD);
    assert_int_equal(lb_codec_named("no-such-codec"), lb_codec_count);
}

static void ratios_come_near_the_entropy(void **state)
{
    (void)state;
    lb_codec_config entropy = {LB_CODEC_ZSTD_ENTROPY, LB_FILTER_NONE};
    make_data(DATA_DIGITS, 1, plain, sizeof plain);
    assert_in_range(round_trip(entropy, 64000), 64000 * 3.32 / 8, 64000 * 3.45 / 8);
    entropy.filter = LB_FILTER_SHUFFLE4;
    make_data(DATA_KEYS, 1, plain, sizeof plain);
    assert_in_range(round_trip(entropy, 64000), 64000 * 10 / 32, 64000 * 10.2 / 32);
}

static void bit_packing_keeps_each_width_and_respects_its_room(void **state)
{
    (void)state;
    enum {
        SIZE = 4 * 32 + 5,
        OVERHEAD = 3 + 2 + 5
    };
    for (size_t width = 1; width <= 8; width++) {
        make_data(DATA_NOISE, width, plain, SIZE);
        for (size_t i = 0; i < SIZE; i++) /* Each group has the least and the greatest value. */
            plain[i] = (uint8_t)(~((1U << width) - 1) | (i % 32 < 2 ? 255 * (i % 32) : plain[i]));
        size_t size = OVERHEAD + 16 * width;
        uint8_t *packed = lb_malloc(size);
        uint8_t back[SIZE];
        assert_int_equal(lb_bits_pack(plain, SIZE, packed + 1, size - 1), 0);
        assert_int_equal(lb_bits_pack(plain, SIZE, packed, size), size);
        assert_true(lb_bits_expand(packed, size, back, SIZE));
        assert_memory_equal(back, plain, SIZE);
        free(packed);
    }
}

static void each_order_of_differences_shrinks_a_smooth_curve_further(void **state)
{
    (void)state;
    make_data(DATA_DOUBLES, 1, plain, sizeof plain);
    size_t before = sizeof plain;
    for (unsigned order = 0; order <= LB_MAX_FILTER_ORDER; order++) {
        size_t size =
            round_trip((lb_codec_config){LB_CODEC_BITS, lb_filter_with(8, order)}, sizeof plain);
        assert_in_range(size, 1, before - sizeof plain / 10);
        before = size;
    }
}

static void the_classifier_finds_the_filter_and_tells_data_apart(void **state)
{
    (void)state;
    const lb_filter filters[DATA_KINDS] = {[DATA_KEYS] = LB_FILTER_SHUFFLE4,
                                           [DATA_FLOATS] = LB_FILTER_LINEAR4,
                                           [DATA_DOUBLES] = LB_FILTER_LINEAR8};
    unsigned index[DATA_KINDS];
    for (int kind = 0; kind < DATA_KINDS; kind++) {
        make_data(kind, 1, plain, sizeof plain);
        assert_int_equal(lb_classify(plain, LB_MIN_CLASSIFIED_BYTES).filter, filters[kind]);
        assert_int_equal(lb_classify(plain + 16, 30001).filter, filters[kind]);
        index[kind] = lb_classify(plain, sizeof plain).index;
        assert_in_range(index[kind], 0, LB_DATA_CLASS_COUNT - 1);
    }
    assert_int_not_equal(index[DATA_NOISE], index[DATA_DIGITS]);
    assert_int_not_equal(index[DATA_ZEROS], index[DATA_DIGITS]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(filters_give_the_planes_that_their_names_say),
        cmocka_unit_test(the_vector_filters_agree_with_the_portable_ones),
        cmocka_unit_test(the_vector_filters_leave_no_word_undone),
        cmocka_unit_test(every_configuration_is_lossless_and_exact_about_sizes),
        cmocka_unit_test(every_configuration_shrinks_zeros),
        cmocka_unit_test(a_name_leads_to_its_first_variant),
        cmocka_unit_test(ratios_come_near_the_entropy),
        cmocka_unit_test(bit_packing_keeps_each_width_and_respects_its_room),
        cmocka_unit_test(each_order_of_differences_shrinks_a_smooth_curve_further),
        cmocka_unit_test(the_classifier_finds_the_filter_and_tells_data_apart),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    lb_codec_clear(&blocks.codecs);
    return failed;
}
