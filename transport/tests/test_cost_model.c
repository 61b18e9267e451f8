/* The choice of codec and the path's rate, with made-up measurements and no clock. */
#include "common/tests/unit.h"
#include "transport/compress/cost_model.h"
#include "transport/tcp/rate_estimator.h"

static lb_cost_model model;

static const lb_codec_measure measures[LB_MAX_CODECS] = {
    [LB_CODEC_LZ4] = {0.6, 0.5, 0.2},
    [LB_CODEC_ZSTD_ENTROPY] = {0.45, 1, 0.4},
    [LB_CODEC_ZSTD] = {0.4, 3, 1},
    [LB_CODEC_ZLIB] = {0.38, 15, 4},
};

/* A codec that is not listed above never pays. */
static lb_codec_measure measure_of(lb_codec codec)
{
    return measures[codec].ratio > 0 ? measures[codec] : (lb_codec_measure){1, 20, 0};
}

static lb_block_context at_mbit(double rate)
{
    return (lb_block_context){.wire_time = 8000 / rate, .share = 0.1};
}

/* Returns a bit for each codec that was tried. */
static unsigned run_trial(double rate)
{
    unsigned tried = 0;
    for (lb_codec_candidate *candidate = model.candidates;
         candidate < model.candidates + model.count; candidate++) {
        if (lb_cost_model_worth_trying(&model, candidate, at_mbit(rate))) {
            lb_cost_model_tried(candidate, measure_of(candidate->config.codec));
            tried |= 1U << candidate->config.codec;
        }
    }
    lb_cost_model_trial_over(&model, 100000);
    return tried;
}

static lb_codec choice(double rate)
{
    const lb_codec_candidate *candidate = lb_cost_model_choose(&model, at_mbit(rate));
    return candidate ? candidate->config.codec : LB_CODEC_NONE;
}

static void the_faster_the_path_the_lighter_the_codec(void **state)
{
    (void)state;
    lb_cost_model_init(&model, &(lb_compression){0}, 1);
    assert_int_equal(choice(10), LB_CODEC_NONE);
    run_trial(10);
    assert_int_equal(choice(10), LB_CODEC_ZLIB);
    assert_int_equal(choice(100), LB_CODEC_ZSTD);
    assert_int_equal(choice(1000), LB_CODEC_ZSTD_ENTROPY);
    assert_int_equal(choice(5000), LB_CODEC_LZ4);
    assert_int_equal(choice(8000), LB_CODEC_NONE);
}

static void a_fast_path_is_spared_trials_of_slow_codecs(void **state)
{
    (void)state;
    lb_cost_model_init(&model, &(lb_compression){0}, 1);
    assert_int_equal(run_trial(100000), 1U << LB_CODEC_LZ4);
}

static void one_slow_trial_does_not_stop_compression(void **state)
{
    (void)state;
    lb_cost_model_init(&model, &(lb_compression){0}, 1);
    run_trial(1000);
    for (lb_codec_candidate *candidate = model.candidates;
         candidate < model.candidates + model.count; candidate++)
        lb_cost_model_tried(candidate, (lb_codec_measure){candidate->measure.ratio, 9, 9});
    assert_int_equal(choice(1000), LB_CODEC_ZSTD_ENTROPY);
}

static void a_fixed_codec_is_used_whatever_it_costs(void **state)
{
    (void)state;
    lb_cost_model_init(&model, &(lb_compression){.codec_fixed = true, .fixed.codec = LB_CODEC_ZLIB},
                       1);
    assert_false(lb_cost_model_trial_due(&model));
    assert_int_equal(choice(100000), LB_CODEC_ZLIB);
}

static void only_filters_of_the_word_size_are_offered(void **state)
{
    (void)state;
    lb_cost_model_init(&model, &(lb_compression){0}, 8);
    unsigned filters[LB_MAX_CODECS] = {0};
    for (size_t i = 0; i < model.count; i++)
        filters[model.candidates[i].config.codec] |= 1U << model.candidates[i].config.filter;
    unsigned plain = 1U << LB_FILTER_NONE;
    unsigned all = plain | 1U << LB_FILTER_SHUFFLE8 | 1U << LB_FILTER_DELTA8;
    assert_int_equal(filters[LB_CODEC_NONE], 0);
    for (size_t codec = LB_CODEC_NONE + 1; codec < lb_codec_count; codec++)
        assert_int_equal(filters[codec], codec == LB_CODEC_ZLIB ? plain : all);
}

static void a_named_codec_brings_its_variants_with_the_quickest_first(void **state)
{
    (void)state;
    lb_cost_model_init(&model, &(lb_compression){.codec_fixed = true, .fixed.codec = LB_CODEC_ZSTD},
                       1);
    assert_int_equal(model.count, 2);
    assert_int_equal(model.candidates[0].config.codec, LB_CODEC_ZSTD_ENTROPY);
    assert_int_equal(model.candidates[1].config.codec, LB_CODEC_ZSTD);
}

static int blocks_until_trial(double ratio)
{
    int blocks = 0;
    for (; !lb_cost_model_trial_due(&model); blocks++)
        lb_cost_model_update(&model, lb_cost_model_choose(&model, at_mbit(1000)), at_mbit(1000),
                             10000, ratio, 1);
    return blocks;
}

static void trials_are_rare_until_the_data_changes(void **state)
{
    (void)state;
    lb_cost_model_init(&model, &(lb_compression){0}, 1);
    assert_true(lb_cost_model_trial_due(&model));
    run_trial(1000);
    assert_int_equal(blocks_until_trial(0.45), 254); /* 100 trials' time, at 39.5 us a block */
    run_trial(1000);
    assert_in_range(blocks_until_trial(1), 10, 26);
    assert_int_equal(choice(1000), LB_CODEC_NONE);
}

static void a_rate_is_bytes_over_busy_time(void **state)
{
    (void)state;
    lb_rate_estimator estimator = {0};
    assert_float_equal(lb_rate_estimator_wire_time(&estimator), 8, 0);
    for (lb_time second = 0; second < 3; second++) {
        lb_rate_estimator_sent(&estimator, 100000, second * LB_SECOND);
        lb_rate_estimator_arrived(&estimator, 50000, second * LB_SECOND + 4 * LB_MILLISECOND);
        lb_rate_estimator_arrived(&estimator, 50000,
                                  second * LB_SECOND + 8 * LB_MILLISECOND + second);
    }
    assert_float_equal(lb_rate_estimator_wire_time(&estimator), 80, 0.01);
}

static void read_after(lb_rate_estimator *estimator, size_t bytes, double wire_time)
{
    lb_rate_estimator_wrote(estimator, bytes);
    lb_rate_estimator_read(estimator,
                           (lb_tcp_reading){wire_time, 100 * LB_MICROSECOND, .idle = true});
}

static void tcps_figure_loses_its_round_trip_and_its_outliers(void **state)
{
    (void)state;
    lb_rate_estimator estimator = {0};
    read_after(&estimator, 10000, 90);
    read_after(&estimator, 100000, 81);
    read_after(&estimator, 100000, 1.5);
    read_after(&estimator, 100000, 9000);
    for (int i = 0; i < 8; i++) { /* a figure that TCP only repeats takes longer to count */
        assert_float_equal(lb_rate_estimator_wire_time(&estimator), 80, 0.01);
        read_after(&estimator, 50000, 3);
    }
    for (int i = 0; i < 24; i++)
        read_after(&estimator, 50000, 3);
    assert_float_equal(lb_rate_estimator_wire_time(&estimator), 1, 0.01);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_faster_the_path_the_lighter_the_codec),
        cmocka_unit_test(a_fast_path_is_spared_trials_of_slow_codecs),
        cmocka_unit_test(one_slow_trial_does_not_stop_compression),
        cmocka_unit_test(a_fixed_codec_is_used_whatever_it_costs),
        cmocka_unit_test(only_filters_of_the_word_size_are_offered),
        cmocka_unit_test(a_named_codec_brings_its_variants_with_the_quickest_first),
        cmocka_unit_test(trials_are_rare_until_the_data_changes),
        cmocka_unit_test(tcps_figure_loses_its_round_trip_and_its_outliers),
        cmocka_unit_test(a_rate_is_bytes_over_busy_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
