/* When blocks pass the packer by. */
#include "common/tests/unit.h"
#include "transport/bypass.h"

#define BLOCK 4000
#define FAST 0.125 /* nanoseconds a byte, so that a block takes 500 ns */

/* Returns how many blocks pass before the packer is asked again. */
static int decline(lb_bypass *bypass, double wire_time)
{
    lb_bypass_packed(bypass, BLOCK, wire_time, false);
    int count = 0;
    for (; lb_bypass_admits(bypass, BLOCK, wire_time); count++)
        lb_bypass_passed(bypass, BLOCK, wire_time);
    return count;
}

static void expect_stretch(lb_bypass *bypass, int min, int max)
{
    int count = decline(bypass, FAST);
    assert_in_range(count, min, max);
}

static void stretches_grow_to_a_limit_and_end_with_a_compressed_block(void **state)
{
    (void)state;
    lb_bypass bypass = {0};
    assert_false(lb_bypass_admits(&bypass, BLOCK, FAST));
    assert_int_equal(decline(&bypass, FAST), 4);
    expect_stretch(&bypass, 12, 24);
    expect_stretch(&bypass, 38, 124);
    for (int i = 0; i < 20; i++)
        expect_stretch(&bypass, 200, 400);
    lb_bypass_packed(&bypass, BLOCK, FAST, true);
    assert_false(lb_bypass_admits(&bypass, BLOCK, FAST));
    expect_stretch(&bypass, 2, 4);
}

static void the_packer_comes_to_see_each_of_some_recurring_messages(void **state)
{
    (void)state;
    for (int period = 2; period <= 8; period++) {
        lb_bypass bypass = {0};
        unsigned seen = 0;
        for (int look = 0, block = 0; look < 60; look++, block += 1 + decline(&bypass, FAST))
            seen |= look < 10 ? 0 : 1U << block % period;
        assert_int_equal(seen, (1U << period) - 1);
    }
}

static void a_slow_or_unmeasured_path_has_every_block_looked_at(void **state)
{
    (void)state;
    lb_bypass bypass = {0};
    assert_int_equal(decline(&bypass, 8), 0);
    assert_true(lb_bypass_admits(&bypass, BLOCK, FAST));
    assert_false(lb_bypass_admits(&bypass, BLOCK, 0));
}

static void a_small_plain_block_earns_a_large_one_nothing(void **state)
{
    (void)state;
    lb_bypass bypass = {0};
    lb_bypass_packed(&bypass, 1024, FAST, false);
    assert_false(lb_bypass_admits(&bypass, 65536, FAST));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stretches_grow_to_a_limit_and_end_with_a_compressed_block),
        cmocka_unit_test(the_packer_comes_to_see_each_of_some_recurring_messages),
        cmocka_unit_test(a_slow_or_unmeasured_path_has_every_block_looked_at),
        cmocka_unit_test(a_small_plain_block_earns_a_large_one_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
