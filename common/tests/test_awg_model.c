/* The AWG ring's cost model, against times that are worked out from its formulas. */
#include "common/abi/awg_model.h"
#include "common/tests/unit.h"
#include "common/units.h"

static const lb_awg defaults = {.rate = 2152000000,
                                .write = 512000000,
                                .read = 640000000,
                                .hop_delay = 500,
                                .access = 1000,
                                .fibre = 10000,
                                .frame = 1024};

static bool takes_ring(const lb_awg *awg, double nanoseconds_a_byte, uint64_t size)
{
    lb_tree_cost tree = {0, 2 * nanoseconds_a_byte, nanoseconds_a_byte, 1500};
    lb_awg_choice times = lb_awg_compare(awg, 4, &tree, size);
    return times.ring < times.tree;
}

static void the_quicker_network_depends_on_the_size(void **state)
{
    (void)state;
    lb_awg slow_access = defaults;
    slow_access.access = 100 * LB_MICROSECOND;
    assert_true(takes_ring(&defaults, 80, 0) && takes_ring(&defaults, 80, UINT64_C(1) << 50));
    assert_true(!takes_ring(&slow_access, 80, 1000) && takes_ring(&slow_access, 80, 10000));
    assert_false(takes_ring(&defaults, 8, 1000000));
}

/* By hand: 1,040 and 16 bytes at 2.152 Gbit/s, 500 ns and 10 m of glass. */
static void times_follow_from_the_rates_and_round_up(void **state)
{
    (void)state;
    assert_int_equal(lb_awg_time_at(0, 1000), 0);
    assert_int_equal(lb_awg_time_at(3000000000, 1), 3);
    assert_int_equal(lb_awg_line_time(&defaults, 1024), 3867);
    assert_int_equal(lb_awg_flight_time(&defaults), 550);
    assert_int_equal(lb_awg_lap(&defaults, 4, 0), 4 * (60 + 550));
}

/* With its headers the message has 1,024 bytes on the ring, and 994 on the tree. */
static void a_small_message_takes_both_buses_and_half_of_two_laps(void **state)
{
    (void)state;
    lb_awg_choice times = lb_awg_compare(&defaults, 4, &(lb_tree_cost){700, 16, 8, 1500}, 970);
    assert_int_equal(times.ring, (16000 + 2000) + (12800 + 1000) + 2 * (60 + 3867 + 2 * 550));
    assert_int_equal(times.tree, 700 + 16 * (994 + 66));
}

static void a_message_is_cut_in_four_within_limits(void **state)
{
    (void)state;
    assert_int_equal(lb_awg_piece(100), 8192);
    assert_int_equal(lb_awg_piece(40000), 10000);
    assert_int_equal(lb_awg_piece(1000000), 32768);
}

static void lengths_have_units(void **state)
{
    (void)state;
    uint64_t length = 0;
    lb_error error;
    assert_true(lb_parse_length(" 2.5 KM", &length, &error) && length == 2500000);
    assert_true(lb_parse_length("0", &length, &error) && length == 0);
    assert_false(lb_parse_length("10", &length, &error));
    assert_contains(error.text, "use mm, cm, m or km");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_quicker_network_depends_on_the_size),
        cmocka_unit_test(times_follow_from_the_rates_and_round_up),
        cmocka_unit_test(a_small_message_takes_both_buses_and_half_of_two_laps),
        cmocka_unit_test(a_message_is_cut_in_four_within_limits),
        cmocka_unit_test(lengths_have_units),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
