/* What a rank reports to a live planner. Rank 1 is on its leaf, and rank 2 is not. */
#include <stdlib.h>

#include "common/tests/unit.h"
#include "transport/demand_report.h"

#define RANKS 3
#define PERIOD 100

static lb_demand_report report;

static void begin(uint32_t to, size_t bytes, lb_time now)
{
    lb_demand_report_add(&report, (lb_demand_part){to, bytes, true, true, to == 2}, now);
}

/* A row for each kind: large, apart and small. */
static void expect(lb_time now, const uint64_t bytes[LB_DEMAND_KINDS][RANKS])
{
    uint64_t *taken = lb_demand_report_take(&report, now);
    assert_non_null(taken);
    assert_memory_equal(taken, bytes, sizeof(uint64_t[LB_DEMAND_KINDS][RANKS]));
    free(taken);
}

static void steps_on_the_leaf_are_apart_once_others_have_crossed(void **state)
{
    (void)state;
    lb_demand_report_set_period(&report, RANKS, PERIOD);
    begin(1, 10, 0);
    assert_null(lb_demand_report_take(&report, 0));
    lb_demand_report_end_step(&report);
    expect(0, (const uint64_t[][RANKS]){{0, 10}, {0}, {0}});

    begin(1, 20, 1);
    begin(2, 30, 1);
    lb_demand_report_end_step(&report);
    begin(1, 40, 2);
    lb_demand_report_end_step(&report);
    lb_demand_report_add(&report, (lb_demand_part){1, 5, .is_large = true}, 3);
    lb_demand_report_add(&report, (lb_demand_part){2, 7, .begins = true}, 3);
    assert_null(lb_demand_report_take(&report, PERIOD - 1));
    expect(PERIOD, (const uint64_t[][RANKS]){{0, 20, 30}, {0, 45}, {0, 0, 7}});
    lb_demand_report_clear(&report);
}

static void a_rank_that_never_waits_still_reports(void **state)
{
    (void)state;
    lb_demand_report_set_period(&report, RANKS, PERIOD);
    begin(2, 10, 0);
    begin(2, 20, PERIOD - 1);
    begin(2, 40, PERIOD);
    expect(PERIOD, (const uint64_t[][RANKS]){{0, 0, 30}, {0}, {0}});
    lb_demand_report_clear(&report);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(steps_on_the_leaf_are_apart_once_others_have_crossed),
        cmocka_unit_test(a_rank_that_never_waits_still_reports),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
