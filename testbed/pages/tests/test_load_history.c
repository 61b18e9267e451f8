/* The dashboard's history of loads. */
#include "common/tests/unit.h"

#include "testbed/pages/load_history.h"

static lb_reported_direction directions[] = {{.from = "h0", .to = "s0"},
                                             {.from = "s0", .to = "h0"}};
static const lb_reported_link one = {
    .name = "h0-s0", .directions = directions, .direction_count = 2};

/* The link carries 1,000 bytes in a second. */
static void add(lb_load_history *history, double from, double to, int64_t bytes)
{
    directions[0].bytes = bytes;
    lb_load_history_add(history, from, to, &one, (uint64_t[]){8000, 8000}, 1);
}

static void a_long_history_keeps_its_bytes_its_peak_and_its_recent_samples(void **state)
{
    (void)state;
    lb_load_history history = {0};
    double now = 0;
    for (int i = 0; i < 10000; i++) {
        add(&history, now, now + 1 + i % 3, i == 30 ? 1000 : 100);
        now += 1 + i % 3;
    }
    assert_int_equal(history.count, LB_HISTORY_INTERVALS);
    double bytes = 0;
    double end = 0;
    for (size_t i = 0; i < history.count; i++) {
        const lb_load_interval *interval = &history.intervals[i];
        assert_true(interval->from == end);
        assert_in_range(interval->samples, 1, i > LB_HISTORY_INTERVALS / 2 ? 1 : 160);
        assert_int_equal(interval->loads[0].peak == 1, i == 0);
        end = interval->to;
        bytes += 1000 * interval->loads[0].average * (end - interval->from);
    }
    assert_true(end == now);
    assert_in_range(bytes, 1000890, 1000910);
    lb_load_history_clear(&history);
}

static void idle_times_and_directions_are_left_out(void **state)
{
    (void)state;
    lb_load_history history = {0};
    add(&history, 0, 1, 0);
    add(&history, 1, 2, 3);
    json_t *json = lb_load_history_encode(&history, &one);
    const char *from = NULL;
    const char *spans = NULL;
    assert_int_equal(json_unpack(json, "{s[{ss ss}!]}", "links", "from", &from, "spans", &spans),
                     0);
    assert_string_equal(from, "h0");
    assert_string_equal(spans, "gwy15dgwy15dDD"); /* 1 s, 1 s, 3 and 3 */
    json_decref(json);
    lb_load_history_clear(&history);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_long_history_keeps_its_bytes_its_peak_and_its_recent_samples),
        cmocka_unit_test(idle_times_and_directions_are_left_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
