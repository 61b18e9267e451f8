#include "transport/compress/cost_model.h"

#include <assert.h>
#include <math.h>
#include <string.h>

#define FIRST_BLOCK_SHARE 0.5 /* of its time on the wire, for a class's first trials */
#define GAIN_SHARE 0.5        /* of the time that an untried candidate is guessed to save */
#define TRIAL_SHARE 0.01
#define RETRIAL_SHARE 0.005
/* Where computation is free, trials would otherwise follow every block. */
#define MIN_TRIAL_TIME 0.25
#define MAX_TRIAL_PASSES 4
#define COLD_TRIAL_BYTES 65536 /* A first trial takes as long as so many in steady use. */
#define PASS_COST 2000         /* nanoseconds, charged for passing a candidate over */
#define MIN_GAIN 0.98          /* of time, over plain sending and over the current candidate */
/* Nanoseconds that a packed block takes beside its codec, mostly at the receiver. */
#define BLOCK_COST 500
#define MIN_SHARE 0.25 /* even fully overlapped, CPU time is taken from the application */
#define LEARNING_RATE 0.125
#define MAX_SURPRISE 3.0   /* A time that is so many times the expected one was interrupted. */
#define FORGETTING 0.9     /* of a time that is not confirmed */
#define SLOWDOWN_LIFE 10e6 /* nanoseconds of sending in which an unconfirmed one fades */
#define OTHER_FILTER_RATIO 0.15
/* A named codec is used whatever it costs, and no measured time may change what is sent. */
#define FIXED_WIRE_TIME 8

/* fmin and fmax are calls into libm, which would be most of what a choice costs. */
static double lesser(double a, double b)
{
    return a < b ? a : b;
}

static double greater(double a, double b)
{
    return a > b ? a : b;
}

static bool offers(const lb_compression *compression, lb_codec_config config, lb_filter filter)
{
    const lb_codec_ops *codec = &lb_codecs[config.codec];
    if (compression->codec_fixed &&
        strcmp(codec->name, lb_codecs[compression->fixed.codec].name) != 0)
        return false;
    if (compression->filter_fixed)
        return config.filter == compression->fixed.filter;
    if (config.filter == LB_FILTER_NONE)
        return true;
    return (config.filter == filter ||
            config.filter == lb_filter_with(lb_filter_width(filter), 0)) &&
           (compression->codec_fixed || !codec->unfiltered);
}

void lb_cost_model_init(lb_cost_model *model, const lb_compression *compression, lb_filter filter)
{
    *model = (lb_cost_model){.filter = filter, .codec_fixed = compression->codec_fixed};
    for (size_t codec = LB_CODEC_NONE + 1; codec < lb_codec_count; codec++) {
        for (int each = 0; each < LB_FILTER_COUNT; each++) {
            lb_codec_config config = {codec, each};
            if (!offers(compression, config, filter))
                continue;
            assert(model->count < LB_COST_MODEL_SIZE);
            model->candidates[model->count++] = (lb_codec_candidate){
                .config = config, .measure = {1, lb_codecs[codec].min_time, 0}, .slowdown = 1};
        }
    }
}

/* The CPU and the wire work as a pipeline: the slower stage sets the rate, and the faster one adds
 * the time to fill the pipeline. Packing and expanding are one stage, since ranks that exchange
 * messages do both on the one core. */
static double time_with(double ratio, double cpu, lb_block_context context)
{
    double wire = context.wire_time * greater(ratio, 0);
    return greater(cpu, wire) + lesser(cpu, wire) * greater(context.share, MIN_SHARE) +
           BLOCK_COST / (double)context.size;
}

static double cpu_time_of(const lb_codec_candidate *candidate)
{
    return (candidate->measure.pack_time + candidate->measure.expand_time) * candidate->slowdown;
}

static double expected_time(const lb_codec_candidate *candidate, lb_block_context context)
{
    return candidate ? time_with(candidate->measure.ratio, cpu_time_of(candidate), context)
                     : context.wire_time;
}

lb_codec_candidate *lb_cost_model_choose(lb_cost_model *model, lb_block_context context)
{
    lb_codec_candidate *best = NULL;
    double min = model->codec_fixed ? INFINITY : context.wire_time * MIN_GAIN * MIN_GAIN;
    for (lb_codec_candidate *candidate = model->candidates;
         candidate < model->candidates + model->count; candidate++) {
        double cost = candidate->measure.ratio;
        if (!model->codec_fixed)
            cost = expected_time(candidate, context) * (candidate == model->current ? MIN_GAIN : 1);
        if (cost < min) {
            min = cost;
            best = candidate;
        }
    }
    return best;
}

static double time_to_beat(lb_cost_model *model, lb_block_context context)
{
    return model->codec_fixed ? INFINITY
                              : expected_time(lb_cost_model_choose(model, context), context);
}

/* The factor on usual ratios. Data that has proved easy for one codec is guessed to be as easy for
 * the others. If it has proved hard, that is weaker evidence, since each finds other patterns. */
static double hardness_of(const lb_cost_model *model)
{
    double min = INFINITY;
    for (const lb_codec_candidate *each = model->candidates;
         each < model->candidates + model->count; each++)
        if (each->tried)
            min = lesser(min, each->measure.ratio / lb_codecs[each->config.codec].usual_ratio);
    if (isinf(min))
        return 1;
    return min < 1 ? min : (1 + min) / 2;
}

static double guess_time(const lb_cost_model *model, const lb_codec_candidate *candidate,
                         lb_block_context context)
{
    const lb_codec_ops *codec = &lb_codecs[candidate->config.codec];
    double ratio = codec->usual_ratio;
    if (candidate->config.filter != model->filter)
        ratio += OTHER_FILTER_RATIO;
    return time_with(ratio * hardness_of(model), codec->usual_time, context);
}

/* Its trial costs next to nothing and shows how hard the data is, so it goes first and unpaid. */
static bool is_scout(const lb_cost_model *model, const lb_codec_candidate *candidate)
{
    return candidate->config.codec == LB_CODEC_BITS && candidate->config.filter == model->filter;
}

/* Of those that have had no trial and could win, the one that is guessed to win by the most.
 * Failing that, the one whose trial is cheapest for its chance. */
static lb_codec_candidate *best_untried(lb_cost_model *model, lb_block_context context)
{
    lb_codec_candidate *best = NULL;
    double limit = time_to_beat(model, context);
    double min = INFINITY;
    for (lb_codec_candidate *candidate = model->candidates;
         candidate < model->candidates + model->count; candidate++) {
        if (candidate->tried || time_with(0, cpu_time_of(candidate), context) >= limit)
            continue;
        if (is_scout(model, candidate))
            return candidate;
        double rank = guess_time(model, candidate, context);
        if (rank >= limit)
            rank = limit + (rank - limit) * lb_codecs[candidate->config.codec].usual_time;
        if (rank < min) {
            min = rank;
            best = candidate;
        }
    }
    return best;
}

/* The credit that a first trial needs. One that is not guessed to win must be paid in advance. */
static double price_of(lb_cost_model *model, const lb_codec_candidate *untried,
                       lb_block_context context)
{
    return is_scout(model, untried) ||
                   guess_time(model, untried, context) < time_to_beat(model, context)
               ? 0
               : COLD_TRIAL_BYTES * lb_codecs[untried->config.codec].usual_time;
}

/* A busy moment must not shut a candidate out for ever. */
static void fade_slowdowns(lb_cost_model *model, const lb_codec_candidate *chosen, double time)
{
    double kept = SLOWDOWN_LIFE / (SLOWDOWN_LIFE + time);
    for (lb_codec_candidate *each = model->candidates; each < model->candidates + model->count;
         each++)
        if (each != chosen && each->slowdown > 1)
            each->slowdown = 1 + (each->slowdown - 1) * kept;
}

void lb_cost_model_begin_block(lb_cost_model *model, lb_block_context context, size_t unseen)
{
    const lb_codec_candidate *chosen = lb_cost_model_choose(model, context);
    double time = model->codec_fixed ? FIXED_WIRE_TIME : expected_time(chosen, context);
    const lb_codec_candidate *untried = model->codec_fixed ? NULL : best_untried(model, context);
    double gain = untried ? greater(time - guess_time(model, untried, context), 0) : 0;
    double size = (double)(context.size + unseen);
    fade_slowdowns(model, chosen, time * size);
    model->blocks++;
    model->price = untried && gain == 0 ? price_of(model, untried, context) : 0;
    if (model->blocks == 1 && model->codec_fixed)
        model->credit = INFINITY;
    else if (model->blocks == 1)
        model->credit = untried ? time * FIRST_BLOCK_SHARE * size : 0;
    else if (model->blocks == 2) /* The first block has paid for its trials. */
        model->credit = gain * GAIN_SHARE * size;
    else
        model->credit =
            lesser(model->credit, model->price) + (time * TRIAL_SHARE + gain * GAIN_SHARE) * size;
}

/* A retrial is charged more than it takes, which gives retrials their smaller share. */
static void charge_retrial(lb_cost_model *model, double cost)
{
    model->credit = lesser(model->credit, 0) - cost * TRIAL_SHARE / RETRIAL_SHARE;
}

/* While blocks go plain, the scout has every second turn: one unlucky trial of it may be why. */
static lb_codec_candidate *next_to_retry(lb_cost_model *model, lb_block_context context)
{
    model->is_scouts_turn = !model->is_scouts_turn && !lb_cost_model_choose(model, context);
    for (size_t i = 0; model->is_scouts_turn && i < model->count; i++)
        if (is_scout(model, &model->candidates[i]))
            return &model->candidates[i];
    assert(model->count > 0);
    return &model->candidates[model->next_retrial++ % model->count];
}

lb_codec_candidate *lb_cost_model_next_trial(lb_cost_model *model, lb_block_context context)
{
    if (model->credit <= model->price || (model->codec_fixed && model->count == 1))
        return NULL;
    lb_codec_candidate *candidate = best_untried(model, context);
    if (candidate)
        return model->credit >= price_of(model, candidate, context) ? candidate : NULL;
    candidate = next_to_retry(model, context);
    if (candidate->tried && candidate != lb_cost_model_choose(model, context)) {
        if (cpu_time_of(candidate) * FORGETTING < time_to_beat(model, context))
            return candidate;
        /* Its measurement may have been unlucky. */
        candidate->measure.pack_time *= FORGETTING;
        candidate->measure.expand_time *= FORGETTING;
    }
    charge_retrial(model, PASS_COST);
    return NULL;
}

bool lb_cost_model_is_promising(lb_cost_model *model, lb_codec_measure measure,
                                lb_block_context context)
{
    return !model->codec_fixed && measure.ratio * context.wire_time < time_to_beat(model, context);
}

/* Of two times that are far apart, the longer one was interrupted. */
static double blend(double old, double fresh)
{
    return (lesser(old, MAX_SURPRISE * fresh) + lesser(fresh, MAX_SURPRISE * old)) / 2;
}

/* A machine that beats one codec's lower bound will beat the others' too. */
static void lower_bounds(lb_cost_model *model, double speedup)
{
    for (lb_codec_candidate *each = model->candidates; each < model->candidates + model->count;
         each++)
        if (!each->tried)
            each->measure.pack_time =
                lesser(each->measure.pack_time, lb_codecs[each->config.codec].min_time / speedup);
}

static void slow_down(lb_codec_candidate *candidate, double extra_time)
{
    if (candidate->measure.pack_time > 0)
        candidate->slowdown = greater(
            candidate->slowdown + extra_time / candidate->measure.pack_time, 1 / MAX_SURPRISE);
}

void lb_cost_model_tried(lb_cost_model *model, lb_codec_candidate *candidate, lb_codec_trial trial)
{
    double min_cost = MIN_TRIAL_TIME * (double)trial.size;
    /* What a codec allocates at its first use is no reason to put off other trials. */
    double max_cost = MAX_TRIAL_PASSES *
                      (trial.measure.pack_time + trial.measure.expand_time +
                       (trial.rival ? trial.rival->measure.pack_time : 0)) *
                      (double)trial.size;
    double cost = model->codec_fixed ? FIXED_WIRE_TIME * min_cost
                                     : greater(lesser(trial.cost, max_cost), min_cost);
    lb_codec_measure fresh = trial.measure;
    if (trial.rival && fresh.ratio < 1)
        fresh.ratio = lesser(fresh.ratio + trial.rival->measure.ratio - trial.rival_ratio, 1);
    lb_codec_measure *known = &candidate->measure;
    if (candidate->tried) {
        /* A sample that did not shrink was not expanded. */
        double expand_time = greater(known->expand_time, fresh.expand_time / MAX_SURPRISE);
        *known = (lb_codec_measure){
            (known->ratio + fresh.ratio) / 2, blend(known->pack_time, fresh.pack_time),
            trial.measure.ratio < 1 ? blend(expand_time, fresh.expand_time) : expand_time};
        charge_retrial(model, cost);
        return;
    }
    *known = fresh;
    candidate->tried = true;
    model->credit -= cost;
    double speedup = lb_codecs[candidate->config.codec].min_time / cpu_time_of(candidate);
    if (speedup > MAX_SURPRISE)
        lower_bounds(model, speedup);
    const lb_codec_candidate *rival = trial.rival;
    if (rival && rival->slowdown > 1)
        slow_down(candidate,
                  lesser(rival->measure.pack_time, known->pack_time) * (rival->slowdown - 1));
}

void lb_cost_model_used(lb_cost_model *model, lb_codec_candidate *candidate, double ratio,
                        double pack_time)
{
    /* If the data has become harder or the caches colder, they have for the other candidates too.
     * Moving them all alike keeps the choice from hopping to whichever was measured longest ago. A
     * newly chosen candidate's error is more likely its own. */
    double known_time = candidate->measure.pack_time;
    double expected = known_time * candidate->slowdown;
    double slower = LEARNING_RATE * (lesser(pack_time, MAX_SURPRISE * expected) - expected);
    double larger = LEARNING_RATE * (ratio - candidate->measure.ratio);
    for (lb_codec_candidate *each = model->candidates; each < model->candidates + model->count;
         each++) {
        if (each != candidate && (candidate != model->current || each->measure.ratio >= 1))
            continue;
        each->measure.ratio += larger;
        slow_down(each, each->measure.pack_time < known_time
                            ? slower * each->measure.pack_time / known_time
                            : slower);
    }
    model->current = candidate;
}
