/* The statistics and the repeatability of the ping-pong's payloads. */
#include "workloads/pingpong/payload.h"

#include <math.h>

#include "workloads/tests/unit.h"

enum {
    BYTES = 1 << 17
};

static union {
    unsigned char bytes[BYTES];
    uint32_t keys[BYTES / 4];
    double floats[BYTES / 8];
} one, other;

/* Bytes `first` to `first + kinds - 1` occur about equally often, and no others. */
static void assert_uniform(lb_payload kind, int first, int kinds)
{
    int counts[256] = {0}, expected = BYTES / kinds, slack = (int)(6 * sqrt(expected));
    lb_payload_fill(kind, 1, one.bytes, BYTES);
    for (int i = 0; i < BYTES; i++)
        counts[one.bytes[i]]++;
    for (int value = 0; value < 256; value++) {
        if (value >= first && value < first + kinds)
            assert_in_range(counts[value], expected - slack, expected + slack);
        else
            assert_int_equal(counts[value], 0);
    }
}

static void bytes_have_the_promised_distribution(void **state)
{
    (void)state;
    assert_uniform(LB_PAYLOAD_ZEROS, 0, 1);
    assert_uniform(LB_PAYLOAD_DIGITS, '0', 10);
    assert_uniform(LB_PAYLOAD_RANDOM, 0, 256);
}

static void keys_fill_one_bucket(void **state)
{
    (void)state;
    int counts[1024] = {0};
    lb_payload_fill(LB_PAYLOAD_KEYS, 1, one.keys, BYTES);
    for (int i = 0; i < BYTES / 4; i++) {
        assert_int_equal(one.keys[i] / 1024, one.keys[0] / 1024);
        counts[one.keys[i] % 1024]++;
    }
    for (int key = 0; key < 1024; key++)
        assert_in_range(counts[key], 8, 64);
}

static void floats_are_smooth_and_never_constant(void **state)
{
    (void)state;
    lb_payload_fill(LB_PAYLOAD_FLOATS, 1, one.floats, BYTES);
    for (int i = 1; i < BYTES / 8; i++) {
        double change = fabs(one.floats[i] - one.floats[i - 1]);
        assert_true(change > 0 && change < 0.003);
    }
}

static void the_key_alone_decides_the_bytes(void **state)
{
    (void)state;
    for (lb_payload kind = LB_PAYLOAD_DIGITS; kind <= LB_PAYLOAD_RANDOM; kind++) {
        lb_payload_fill(kind, 1, one.bytes, BYTES);
        other.bytes[22] = 0xee;
        lb_payload_fill(kind, 1, other.bytes + 1, 21);
        assert_memory_equal(one.bytes, other.bytes + 1, 21);
        assert_int_equal(other.bytes[22], 0xee);
        lb_payload_fill(kind, 2, other.bytes, 16);
        assert_memory_not_equal(one.bytes, other.bytes, 16);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bytes_have_the_promised_distribution),
        cmocka_unit_test(keys_fill_one_bucket),
        cmocka_unit_test(floats_are_smooth_and_never_constant),
        cmocka_unit_test(the_key_alone_decides_the_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
