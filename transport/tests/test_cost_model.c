/* The choice of recipe and the path's rate, with made-up measurements and no clock. */
#include "common/tests/unit.h"
#include "transport/compress/cost_model.h"
#include "transport/tcp/rate_estimator.h"

static lb_cost_model menu;

static const lb_measure measures[LB_CODEC_COUNT] = {
    [LB_CODEC_LZ4] = {0.6, 0.5, 0.2},
    [LB_CODEC_ZSTD_ENTROPY] = {0.45, 1, 0.4},
    [LB_CODEC_ZSTD] = {0.4, 3, 1},
    [LB_CODEC_ZLIB] = {0.38, 15, 4},
};

static lb_setting at_mbit(double rate)
{
    return (lb_setting){.wire_time = 8000 / rate, .share = 0.1};
}

/* Returns a bit for each codec that was tried. */
static unsigned hold_trial(double rate)
{
    unsigned tried = 0;
    for (lb_dish *dish = menu.dishes; dish < menu.dishes + menu.count; dish++) {
        if (lb_cost_model_worth_trying(&menu, dish, at_mbit(rate))) {
            lb_cost_model_tried(dish, measures[dish->recipe.codec]);
            tried |= 1U << dish->recipe.codec;
        }
    }
    lb_cost_model_trial_over(&menu, 100000);
    return tried;
}

static lb_codec choice(double rate)
{
    const lb_dish *dish = lb_cost_model_choose(&menu, at_mbit(rate));
    return dish ? dish->recipe.codec : LB_CODEC_NONE;
}

static void the_faster_the_path_the_lighter_the_codec(void **state)
{
    (void)state;
    lb_cost_model_init(&menu, &(lb_compression){0}, 1);
    assert_int_equal(choice(10), LB_CODEC_NONE);
    hold_trial(10);
    assert_int_equal(choice(10), LB_CODEC_ZLIB);
    assert_int_equal(choice(100), LB_CODEC_ZSTD);
    assert_int_equal(choice(1000), LB_CODEC_ZSTD_ENTROPY);
    assert_int_equal(choice(5000), LB_CODEC_LZ4);
    assert_int_equal(choice(8000), LB_CODEC_NONE);
}

static void a_fast_path_is_spared_trials_of_slow_codecs(void **state)
{
    (void)state;
    lb_cost_model_init(&menu, &(lb_compression){0}, 1);
    assert_int_equal(hold_trial(100000), 1U << LB_CODEC_LZ4);
}

static void one_slow_trial_does_not_stop_compression(void **state)
{
    (void)state;
    lb_cost_model_init(&menu, &(lb_compression){0}, 1);
    hold_trial(1000);
    for (lb_dish *dish = menu.dishes; dish < menu.dishes + menu.count; dish++)
        lb_cost_model_tried(dish, (lb_measure){dish->measure.ratio, 9, 9});
    assert_int_equal(choice(1000), LB_CODEC_ZSTD_ENTROPY);
}

static void a_fixed_codec_is_used_whatever_it_costs(void **state)
{
    (void)state;
    lb_cost_model_init(&menu, &(lb_compression){.codec_fixed = true, .recipe.codec = LB_CODEC_ZLIB},
                       1);
    assert_false(lb_cost_model_trial_due(&menu));
    assert_int_equal(choice(100000), LB_CODEC_ZLIB);
}

static void only_filters_of_the_word_size_are_offered(void **state)
{
    (void)state;
    lb_cost_model_init(&menu, &(lb_compression){0}, 8);
    assert_int_equal(menu.count, 10);
    for (size_t i = 0; i < menu.count; i++)
        assert_int_not_equal(lb_filter_width(menu.dishes[i].recipe.filter), 4);
}

static int blocks_until_trial(double ratio)
{
    int blocks = 0;
    for (; !lb_cost_model_trial_due(&menu); blocks++)
        lb_cost_model_served(&menu, lb_cost_model_choose(&menu, at_mbit(1000)), at_mbit(1000),
                             10000, ratio, 1);
    return blocks;
}

static void trials_are_rare_until_the_data_changes(void **state)
{
    (void)state;
    lb_cost_model_init(&menu, &(lb_compression){0}, 1);
    assert_true(lb_cost_model_trial_due(&menu));
    hold_trial(1000);
    assert_int_equal(blocks_until_trial(0.45), 254); /* 100 trials' time, at 39.5 us a block */
    hold_trial(1000);
    assert_in_range(blocks_until_trial(1), 10, 26);
    assert_int_equal(choice(1000), LB_CODEC_NONE);
}

static void a_rate_is_bytes_over_busy_time(void **state)
{
    (void)state;
    lb_rate_estimator pace = {0};
    assert_float_equal(lb_rate_estimator_wire_time(&pace), 8, 0);
    for (lb_time second = 0; second < 3; second++) {
        lb_rate_estimator_sent(&pace, 100000, second * LB_SECOND);
        lb_rate_estimator_arrived(&pace, 50000, second * LB_SECOND + 4 * LB_MILLISECOND);
        lb_rate_estimator_arrived(&pace, 50000, second * LB_SECOND + 8 * LB_MILLISECOND + second);
    }
    assert_float_equal(lb_rate_estimator_wire_time(&pace), 80, 0.01);
}

static void read_after(lb_rate_estimator *pace, size_t bytes, double wire_time)
{
    lb_rate_estimator_wrote(pace, bytes);
    lb_rate_estimator_read(pace, (lb_tcp_reading){wire_time, 100 * LB_MICROSECOND, .idle = true});
}

static void tcps_figure_loses_its_round_trip_and_its_outliers(void **state)
{
    (void)state;
    lb_rate_estimator pace = {0};
    read_after(&pace, 10000, 90);
    read_after(&pace, 100000, 81);
    read_after(&pace, 100000, 1.5);
    read_after(&pace, 100000, 9000);
    for (int i = 0; i < 8; i++) { /* a figure that TCP only repeats takes longer to count */
        assert_float_equal(lb_rate_estimator_wire_time(&pace), 80, 0.01);
        read_after(&pace, 50000, 3);
    }
    for (int i = 0; i < 24; i++)
        read_after(&pace, 50000, 3);
    assert_float_equal(lb_rate_estimator_wire_time(&pace), 1, 0.01);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_faster_the_path_the_lighter_the_codec),
        cmocka_unit_test(a_fast_path_is_spared_trials_of_slow_codecs),
        cmocka_unit_test(one_slow_trial_does_not_stop_compression),
        cmocka_unit_test(a_fixed_codec_is_used_whatever_it_costs),
        cmocka_unit_test(only_filters_of_the_word_size_are_offered),
        cmocka_unit_test(trials_are_rare_until_the_data_changes),
        cmocka_unit_test(tcps_figure_loses_its_round_trip_and_its_outliers),
        cmocka_unit_test(a_rate_is_bytes_over_busy_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
