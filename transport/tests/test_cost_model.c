/* The choice of codec and the timing of trials, with made-up measurements and no clock. */
#include "common/tests/unit.h"
#include "transport/compress/cost_model.h"

#define BLOCK 16384

static lb_cost_model model;

static const lb_codec_measure measures[LB_MAX_CODECS] = {
    [LB_CODEC_BITS] = {0.7, 0.1, 0.1},        [LB_CODEC_LZ4] = {0.6, 0.5, 0.2},
    [LB_CODEC_ZSTD_ENTROPY] = {0.45, 1, 0.4}, [LB_CODEC_ZSTD] = {0.4, 3, 1},
    [LB_CODEC_ZLIB] = {0.38, 15, 4},
};

/* How the made-up machine and data differ from the table. */
static struct {
    double slowdown; /* of real blocks against trials */
    double hardness; /* added to every ratio */
} world;

typedef struct {
    unsigned tried; /* a bit for each codec */
    double trial_time, wire_time;
    int blocks[LB_MAX_CODECS];
} outcome;

static void start(lb_compression compression, lb_filter filter)
{
    lb_cost_model_init(&model, &compression, filter);
    world.slowdown = 1;
    world.hardness = 0;
}

/* A codec that is not listed above never pays. */
static lb_codec_measure measure_of(const lb_codec_candidate *candidate)
{
    lb_codec_measure measure = measures[candidate->config.codec];
    if (measure.ratio == 0)
        return (lb_codec_measure){1, 20, 0};
    measure.ratio = measure.ratio + world.hardness < 1 ? measure.ratio + world.hardness : 1;
    return measure;
}

static lb_block_context at_mbit(double rate)
{
    return (lb_block_context){.wire_time = 8000 / rate, .share = 0.1, .size = BLOCK};
}

static outcome send_blocks(int count, lb_block_context context)
{
    outcome all = {0};
    for (int block = 0; block < count; block++) {
        lb_cost_model_begin_block(&model, context, 0);
        lb_codec_candidate *candidate = NULL;
        while ((candidate = lb_cost_model_next_trial(&model, context))) {
            lb_codec_trial trial = {measure_of(candidate), lb_cost_model_choose(&model, context),
                                    .size = BLOCK};
            trial.rival_ratio = trial.rival ? measure_of(trial.rival).ratio : 0;
            trial.cost = (trial.measure.pack_time + trial.measure.expand_time) * BLOCK;
            lb_cost_model_tried(&model, candidate, trial);
            all.tried |= 1U << candidate->config.codec;
            all.trial_time += trial.cost;
        }
        candidate = lb_cost_model_choose(&model, context);
        lb_codec_measure measure = candidate ? measure_of(candidate) : (lb_codec_measure){1, 0, 0};
        if (candidate)
            lb_cost_model_used(&model, candidate, measure.ratio,
                               measure.pack_time * world.slowdown);
        all.blocks[candidate ? candidate->config.codec : LB_CODEC_NONE]++;
        all.wire_time += measure.ratio * context.wire_time * BLOCK;
    }
    return all;
}

static lb_codec choice(lb_block_context context)
{
    const lb_codec_candidate *candidate = lb_cost_model_choose(&model, context);
    return candidate ? candidate->config.codec : LB_CODEC_NONE;
}

static void the_faster_the_path_the_lighter_the_codec(void **state)
{
    (void)state;
    start((lb_compression){0}, LB_FILTER_NONE);
    assert_int_equal(choice(at_mbit(10)), LB_CODEC_NONE);
    send_blocks(10, at_mbit(10));
    assert_int_equal(choice(at_mbit(10)), LB_CODEC_ZLIB);
    assert_int_equal(choice(at_mbit(100)), LB_CODEC_ZSTD);
    assert_int_equal(choice(at_mbit(1000)), LB_CODEC_ZSTD_ENTROPY);
    assert_int_equal(choice(at_mbit(10000)), LB_CODEC_BITS);
    assert_int_equal(choice(at_mbit(40000)), LB_CODEC_NONE);
}

static void a_path_that_takes_the_cpu_gets_a_lighter_codec(void **state)
{
    (void)state;
    start((lb_compression){0}, LB_FILTER_NONE);
    send_blocks(100, at_mbit(200));
    assert_int_equal(choice(at_mbit(200)), LB_CODEC_ZSTD);
    assert_int_equal(choice((lb_block_context){40, 1, BLOCK}), LB_CODEC_ZSTD_ENTROPY);
}

static void a_fast_path_is_spared_trials(void **state)
{
    (void)state;
    start((lb_compression){0}, LB_FILTER_NONE);
    assert_int_equal(send_blocks(10000, at_mbit(100000)).tried, 0);
    assert_int_equal(send_blocks(100, at_mbit(40000)).tried, 1U << LB_CODEC_BITS);
    assert_int_equal(send_blocks(10000, at_mbit(40000)).tried & ~(1U << LB_CODEC_BITS),
                     1U << LB_CODEC_LZ4);
    start((lb_compression){0}, LB_FILTER_NONE);
    assert_int_equal(send_blocks(1, at_mbit(10000)).blocks[LB_CODEC_BITS], 1);
    assert_false(send_blocks(10000, at_mbit(10000)).tried & 1U << LB_CODEC_ZLIB);
}

static void trials_keep_to_their_budget(void **state)
{
    (void)state;
    start((lb_compression){0}, LB_FILTER_DELTA8);
    outcome early = send_blocks(1000, at_mbit(1000));
    assert_true(early.trial_time < 0.02 * early.wire_time);
    outcome late = send_blocks(100000, at_mbit(1000));
    assert_true(late.trial_time > 0 && late.trial_time < 0.006 * late.wire_time);
}

static void trials_do_not_bring_back_what_is_slow_in_real_use(void **state)
{
    (void)state;
    start((lb_compression){0}, LB_FILTER_NONE);
    world.slowdown = 5;
    send_blocks(1000, at_mbit(10000));
    outcome late = send_blocks(100000, at_mbit(10000));
    assert_in_range(late.blocks[LB_CODEC_NONE], 98000, 100000);
    world.slowdown = 1;
    send_blocks(100000, at_mbit(10000));
    assert_int_equal(choice(at_mbit(10000)), LB_CODEC_BITS);
}

static void one_slow_block_does_not_change_the_choice(void **state)
{
    (void)state;
    start((lb_compression){0}, LB_FILTER_NONE);
    send_blocks(1000, at_mbit(1000));
    world.slowdown = 100;
    send_blocks(1, at_mbit(1000));
    assert_int_equal(choice(at_mbit(1000)), LB_CODEC_ZSTD_ENTROPY);
}

static void an_interrupted_first_trial_is_soon_made_good(void **state)
{
    (void)state;
    start((lb_compression){0}, LB_FILTER_DELTA8);
    lb_block_context context = at_mbit(20000);
    lb_cost_model_begin_block(&model, context, 0);
    lb_cost_model_tried(&model, lb_cost_model_next_trial(&model, context),
                        (lb_codec_trial){{0.7, 0.3, 0.1}, .size = BLOCK, .cost = 0.4 * BLOCK});
    assert_int_equal(choice(context), LB_CODEC_NONE);
    send_blocks(3000, context);
    assert_int_equal(choice(context), LB_CODEC_BITS);
}

static void the_choice_follows_the_data_within_a_class(void **state)
{
    (void)state;
    start((lb_compression){0}, LB_FILTER_NONE);
    send_blocks(1000, at_mbit(1000));
    world.hardness = 0.2;
    assert_int_equal(send_blocks(1000, at_mbit(1000)).blocks[LB_CODEC_ZSTD_ENTROPY], 1000);
    world.hardness = 1;
    assert_in_range(send_blocks(1000, at_mbit(1000)).blocks[LB_CODEC_NONE], 950, 1000);
    world.hardness = 0;
    send_blocks(2000, at_mbit(1000));
    assert_int_equal(choice(at_mbit(1000)), LB_CODEC_ZSTD_ENTROPY);
}

static void a_named_codec_is_used_whatever_it_costs(void **state)
{
    (void)state;
    start((lb_compression){.codec_fixed = true, .fixed.codec = LB_CODEC_ZLIB}, LB_FILTER_NONE);
    outcome all = send_blocks(10, at_mbit(100000));
    assert_int_equal(all.tried, 0);
    assert_int_equal(all.blocks[LB_CODEC_ZLIB], 10);
    start((lb_compression){.codec_fixed = true, .fixed.codec = LB_CODEC_ZSTD}, LB_FILTER_NONE);
    all = send_blocks(1, at_mbit(100000));
    assert_int_equal(all.tried, 1U << LB_CODEC_ZSTD | 1U << LB_CODEC_ZSTD_ENTROPY);
    assert_int_equal(all.blocks[LB_CODEC_ZSTD], 1);
}

static void only_the_class_filter_and_its_shuffle_are_offered(void **state)
{
    (void)state;
    start((lb_compression){0}, LB_FILTER_LINEAR8);
    unsigned filters[LB_MAX_CODECS] = {0};
    for (size_t i = 0; i < model.count; i++)
        filters[model.candidates[i].config.codec] |= 1U << model.candidates[i].config.filter;
    unsigned plain = 1U << LB_FILTER_NONE;
    unsigned all = plain | 1U << LB_FILTER_SHUFFLE8 | 1U << LB_FILTER_LINEAR8;
    assert_int_equal(filters[LB_CODEC_NONE], 0);
    for (size_t codec = LB_CODEC_NONE + 1; codec < lb_codec_count; codec++)
        assert_int_equal(filters[codec], codec == LB_CODEC_ZLIB ? plain : all);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_faster_the_path_the_lighter_the_codec),
        cmocka_unit_test(a_path_that_takes_the_cpu_gets_a_lighter_codec),
        cmocka_unit_test(a_fast_path_is_spared_trials),
        cmocka_unit_test(trials_keep_to_their_budget),
        cmocka_unit_test(trials_do_not_bring_back_what_is_slow_in_real_use),
        cmocka_unit_test(one_slow_block_does_not_change_the_choice),
        cmocka_unit_test(an_interrupted_first_trial_is_soon_made_good),
        cmocka_unit_test(the_choice_follows_the_data_within_a_class),
        cmocka_unit_test(a_named_codec_is_used_whatever_it_costs),
        cmocka_unit_test(only_the_class_filter_and_its_shuffle_are_offered),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
