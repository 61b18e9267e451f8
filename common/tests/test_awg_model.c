#include "common/abi/awg_model.h"
#include "common/tests/unit.h"
#include "common/units.h"

static const lb_awg paper = {.rate = 2152000000,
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

static void the_quicker_way_depends_on_the_size(void **state)
{
    (void)state;
    lb_awg slow_access = paper;
    slow_access.access = 100 * LB_MICROSECOND;
    assert_true(takes_ring(&paper, 80, 0) && takes_ring(&paper, 80, UINT64_C(1) << 50));
    assert_true(!takes_ring(&slow_access, 80, 1000) && takes_ring(&slow_access, 80, 10000));
    assert_false(takes_ring(&paper, 8, 1000000));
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
        cmocka_unit_test(the_quicker_way_depends_on_the_size),
        cmocka_unit_test(lengths_have_units),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
