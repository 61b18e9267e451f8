#include "common/tests/unit.h"

#include <string.h>

#include "testbed/calibration.h"
#include "testbed/init/strain.h"
#include "testbed/preload/meter.h"
#include "testbed/verdict.h"
#include "testbed/words.h"

/* Of a command that took 100 s. `advice` is 0 for none, and `words` NULL for the verdict "ok". */
static void expect(double dilation, const char *before, const char *after, const char *jobs,
                   const char *words, double advice)
{
    json_t *parts[] = {json_loads(before, 0, NULL), json_loads(after, 0, NULL),
                       json_loads(jobs, 0, NULL)};
    assert_true(parts[0] && parts[1] && parts[2]);
    json_t *fidelity = lb_verdict(&(lb_run_facts){parts[0], parts[1], parts[2], 100, dilation, 0});
    const json_t *reasons = json_object_get(fidelity, "reasons");
    assert_string_equal(lb_json_text(fidelity, "verdict"), words ? "degraded" : "ok");
    assert_int_equal(json_array_size(reasons), words != NULL);
    if (words)
        assert_non_null(strstr(json_string_value(json_array_get(reasons, 0)), words));
    assert_float_equal(json_number_value(json_object_get(fidelity, "try_dilation")), advice, 0);
    json_decref(fidelity);
    for (size_t i = 0; i < 3; i++)
        json_decref(parts[i]);
}

static void lost_time_is_set_against_the_jobs_and_not_their_launch(void **state)
{
    (void)state;
    const char *after = "{\"switch_lag_seconds\": 3, \"sending_seconds\": 90}";
    expect(10, "{}", after, "[]", NULL, 0);
    expect(10, "{}", after, "[{\"seconds\": 1}]", "switches fell behind their links for about 45%",
           200);
    expect(10, "{\"switch_lag_seconds\": 2.5}", after, "[{\"seconds\": 1}]", NULL, 0);
    expect(1, "{}", "{\"shaper_lag_seconds\": 20, \"sending_seconds\": 80}",
           "[{\"seconds\": null}]", "shapers lagged", 10);
}

static void a_short_phase_of_traffic_is_judged_by_itself(void **state)
{
    (void)state;
    expect(1, "{}", "{\"shaper_lag_seconds\": 6, \"sending_seconds\": 24}", "[]", "about 30%", 10);
    expect(1, "{}", "{\"board_lag_seconds\": 6, \"sending_seconds\": 24}", "[]",
           "the ring fell behind its model for about 20%", 5);
    expect(1, "{}", "{\"shaper_lag_seconds\": 0.3, \"sending_seconds\": 1}", "[]", NULL, 0);
}

static void lateness_counts_for_ranks_and_for_other_programs(void **state)
{
    (void)state;
    const char *jobs = "[{\"seconds\": 5, \"ranks\": [{\"held_up_wall_seconds\": 2}]}]";
    expect(2, "{}", "{\"switch_busy_seconds\": 2}", jobs, "missed their deadlines for about 20%",
           10);
    expect(1, "{}", "{}", jobs, "waited for a core", 10);
    expect(1, "{}", "{\"switch_busy_seconds\": 2}", jobs, NULL, 0);
    expect(2, "{\"late_seconds\": [50, 0]}", "{\"late_seconds\": [50, 5]}", "[]", NULL, 0);
    expect(2, "{}", "{\"late_seconds\": [0, 20]}", "[]", "missed their deadlines", 10);
}

static void stolen_time_matters_less_under_dilation(void **state)
{
    (void)state;
    expect(1, "{}", "{\"stolen_seconds\": 10}", "[]", "hypervisor", 5);
    expect(10, "{}", "{\"stolen_seconds\": 10}", "[]", NULL, 0);
}

static void one_drop_or_escape_is_enough(void **state)
{
    (void)state;
    expect(5, "{\"emulator_drops\": 4}", "{\"emulator_drops\": 5}", "[]", "dropped 1 ", 10);
    expect(5, "{}", "{\"escapes\": 1, \"escapee\": \"./a.out\"}", "[]", "./a.out escaped", 0);
    expect(5, "{\"escapes\": 1}", "{\"escapes\": 1}", "[]", NULL, 0);
    expect(1, "{}", "{\"management_packets\": 30}", "[]", "management network", 0);
}

/* TCP frames come `gap` µs apart, over a link that takes 100 µs for a full one of 1,000 bytes. */
static void feed(lb_meter *meter, int frames, size_t size, lb_time gap, lb_time wait, bool pushed)
{
    const uint8_t bytes[66] = {[23] = 6, [47] = pushed ? 0x18 : 0x10};
    meter->rate = 10000000;
    meter->burst = 200 * LB_MICROSECOND;
    for (lb_time arrived = LB_SECOND; frames-- > 0; arrived += gap * LB_MICROSECOND)
        lb_meter_count(meter, &(lb_metered_frame){bytes, size, 1000, arrived,
                                                  arrived + wait * LB_MICROSECOND});
}

static lb_time switch_lag(size_t size, lb_time gap, lb_time wait)
{
    lb_meter meter = {0};
    feed(&meter, 50, size, gap, wait, true);
    return lb_meter_switch_lag(&meter) / LB_MICROSECOND;
}

static void a_switch_loses_time_only_while_its_link_stands_idle(void **state)
{
    (void)state;
    assert_int_equal(switch_lag(1000, 100, 700), 600);       /* a stream is late once */
    assert_int_equal(switch_lag(1000, 5000, 700), 50 * 600); /* lone packets each time */
    assert_int_equal(switch_lag(100, 5000, 700), 50 * 600);
    assert_int_equal(switch_lag(1000, 5000, 100), 0);
    assert_int_equal(switch_lag(66, 5000, 700), 0);
    assert_int_equal(switch_lag(1000, 150, 700), 49 * 50 + 600); /* It sets the stream's pace. */
}

static lb_time timer_lag(lb_time gap, bool pushed, bool from_host)
{
    lb_meter meter = {.from_host = from_host};
    feed(&meter, 50, 1000, gap, 0, pushed);
    return meter.host_lag / LB_MICROSECOND;
}

static void a_gap_inside_a_bundle_is_the_shapers(void **state)
{
    (void)state;
    assert_int_equal(timer_lag(100, false, true), 0);
    assert_int_equal(timer_lag(130, false, true), 49 * 30);
    assert_int_equal(timer_lag(130, true, true), 0);
    assert_int_equal(timer_lag(130, false, false), 0);
}

static void a_ports_shaper_lags_while_it_holds_what_was_due(void **state)
{
    (void)state;
    lb_meter meter = {.rate = LB_SECOND}; /* a byte a nanosecond */
    lb_meter_offer(&meter, 300, 1000);
    lb_meter_offer(&meter, 300, 1100);
    assert_false(lb_meter_is_due(&meter, 1600));
    assert_true(lb_meter_is_due(&meter, 1650));
    lb_meter_saw(&meter, false, 1650);
    lb_meter_saw(&meter, false, 1700);
    assert_int_equal(meter.own_lag, 100);
    meter.rate /= 10;
    lb_meter_saw(&meter, false, 5000);
    lb_meter_saw(&meter, true, 9000);
    assert_int_equal(meter.own_lag, 100);
    assert_false(lb_meter_is_due(&meter, 9999));
}

static void the_kernel_lags_only_where_links_do_not_hide_it(void **state)
{
    (void)state;
    assert_float_equal(lb_kernel_lag((lb_kernel_work){0.4, 1e5, 0.5}), 0, 0);
    assert_float_equal(lb_kernel_lag((lb_kernel_work){0.4, 1e5, 0.1}), 0.3, 1e-6);
    assert_float_equal(lb_kernel_lag((lb_kernel_work){0.4, 0, 0}), 0, 0);
}

static void a_shaper_lags_only_behind_what_was_waiting(void **state)
{
    (void)state;
    assert_float_equal(lb_shaper_lag((lb_link_work){.sent = 0.2, .queued = 0.2}, 1), 0, 0);
    assert_float_equal(lb_shaper_lag((lb_link_work){.sent = 0.75, .queued = 9}, 1), 0.25, 1e-6);
    assert_float_equal(lb_shaper_lag((lb_link_work){0.75, 9, .frame = 0.25}, 1), 0, 0);
}

static void dilations_are_round_and_bounded(void **state)
{
    (void)state;
    const double cases[][2] = {{0, 1},   {1, 1},     {1.1, 2},
                               {3.5, 5}, {101, 200}, {1e9, LB_MAX_DILATION}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_float_equal(lb_round_dilation(cases[i][0]), cases[i][1], 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lost_time_is_set_against_the_jobs_and_not_their_launch),
        cmocka_unit_test(a_short_phase_of_traffic_is_judged_by_itself),
        cmocka_unit_test(lateness_counts_for_ranks_and_for_other_programs),
        cmocka_unit_test(stolen_time_matters_less_under_dilation),
        cmocka_unit_test(one_drop_or_escape_is_enough),
        cmocka_unit_test(a_switch_loses_time_only_while_its_link_stands_idle),
        cmocka_unit_test(a_gap_inside_a_bundle_is_the_shapers),
        cmocka_unit_test(a_ports_shaper_lags_while_it_holds_what_was_due),
        cmocka_unit_test(the_kernel_lags_only_where_links_do_not_hide_it),
        cmocka_unit_test(a_shaper_lags_only_behind_what_was_waiting),
        cmocka_unit_test(dilations_are_round_and_bounded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
