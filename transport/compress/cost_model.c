#include "transport/compress/cost_model.h"

#include <assert.h>
#include <math.h>
#include <string.h>

#define TRIAL_SHARE 0.01
#define TRIAL_SHARE_MISPREDICTED 0.1
#define MISPREDICTION 1.25 /* a ratio this far off, either way */
#define MIN_GAIN 0.97      /* of time, for compression to be worth the application's CPU */
#define MIN_SHARE 0.25     /* even fully overlapped, CPU time is taken from the application */
#define LEARNING_RATE 0.25
#define MAX_SLOWDOWN 1.1 /* of a candidate, in one trial */

static bool offers(const lb_compression *compression, lb_codec_config config, size_t width)
{
    const lb_codec_ops *codec = &lb_codecs[config.codec];
    if (compression->codec_fixed &&
        strcmp(codec->name, lb_codecs[compression->fixed.codec].name) != 0)
        return false;
    if (compression->filter_fixed)
        return config.filter == compression->fixed.filter;
    return config.filter == LB_FILTER_NONE || (lb_filter_width(config.filter) == width &&
                                               (compression->codec_fixed || !codec->unfiltered));
}

static void add_candidate(lb_cost_model *model, lb_codec_config config)
{
    assert(model->count < LB_COST_MODEL_SIZE);
    double min_time = lb_codecs[config.codec].min_time;
    size_t place = model->count++;
    for (; place > 0 && model->candidates[place - 1].measure.pack_time > min_time; place--)
        model->candidates[place] = model->candidates[place - 1];
    model->candidates[place] = (lb_codec_candidate){config, {1, min_time, 0}, false};
}

void lb_cost_model_init(lb_cost_model *model, const lb_compression *compression, size_t width)
{
    *model = (lb_cost_model){.codec_fixed = compression->codec_fixed};
    for (size_t codec = LB_CODEC_NONE + 1; codec < lb_codec_count; codec++)
        for (int filter = 0; filter < LB_FILTER_COUNT; filter++)
            if (offers(compression, (lb_codec_config){codec, filter}, width))
                add_candidate(model, (lb_codec_config){codec, filter});
}

/* The CPUs and the wire work as a pipeline: the slower stage sets the rate, and the faster one adds
 * the time to fill the pipeline. */
static double time_with(lb_codec_measure measure, lb_block_context context)
{
    double cpu = measure.pack_time + measure.expand_time;
    double wire = context.wire_time * measure.ratio;
    return fmax(cpu, wire) + fmin(cpu, wire) * fmax(context.share, MIN_SHARE);
}

static double expected_time(const lb_codec_candidate *candidate, lb_block_context context)
{
    return candidate ? time_with(candidate->measure, context) : context.wire_time;
}

/* Overlap needs a core to spare and a path that takes no CPU itself, and neither is certain. So a
 * candidate must beat plain sending even with half of it. */
static bool is_sure_gain(lb_codec_measure measure, lb_block_context context)
{
    context.share = fmax(context.share, 0.5);
    return time_with(measure, context) < context.wire_time * MIN_GAIN;
}

lb_codec_candidate *lb_cost_model_choose(lb_cost_model *model, lb_block_context context)
{
    lb_codec_candidate *best = NULL;
    double min = INFINITY;
    for (lb_codec_candidate *candidate = model->candidates;
         candidate < model->candidates + model->count; candidate++) {
        double cost =
            model->codec_fixed ? candidate->measure.ratio : expected_time(candidate, context);
        if (cost < min && (model->codec_fixed || is_sure_gain(candidate->measure, context))) {
            min = cost;
            best = candidate;
        }
    }
    return best;
}

bool lb_cost_model_trial_due(const lb_cost_model *model)
{
    if (model->codec_fixed && model->count == 1)
        return false;
    return model->since_trial * (model->mispredicted ? TRIAL_SHARE_MISPREDICTED : TRIAL_SHARE) >=
           model->trial_cost;
}

bool lb_cost_model_worth_trying(lb_cost_model *model, lb_codec_candidate *candidate,
                                lb_block_context context)
{
    const lb_codec_candidate *best = lb_cost_model_choose(model, context);
    if (model->codec_fixed || candidate == best ||
        candidate->measure.pack_time + candidate->measure.expand_time <
            expected_time(best, context))
        return true;
    /* One unlucky measurement must not shut a candidate out for ever, nor a stale one let it back
     * in. */
    candidate->measure = (lb_codec_measure){1, candidate->measure.pack_time * 0.9,
                                            candidate->measure.expand_time * 0.9};
    return false;
}

/* A trial finds caches and branch predictors cold, and can take several times as long as steady
 * use. That errs one way only, so a time may fall at once but rises slowly. */
void lb_cost_model_tried(lb_codec_candidate *candidate, lb_codec_measure measure)
{
    if (candidate->tried) {
        measure.pack_time = fmin(measure.pack_time, candidate->measure.pack_time * MAX_SLOWDOWN);
        if (candidate->measure.ratio < 1) /* or there was nothing to expand */
            measure.expand_time =
                fmin(measure.expand_time, candidate->measure.expand_time * MAX_SLOWDOWN);
    }
    candidate->measure = measure;
    candidate->tried = true;
}

void lb_cost_model_trial_over(lb_cost_model *model, double cost)
{
    model->trial_cost = fmax(cost, 1);
    model->since_trial = 0;
    model->mispredicted = false;
}

void lb_cost_model_update(lb_cost_model *model, lb_codec_candidate *candidate,
                          lb_block_context context, size_t size, double ratio, double pack_time)
{
    if (candidate) {
        lb_codec_measure *known = &candidate->measure;
        model->mispredicted |=
            ratio > known->ratio * MISPREDICTION || ratio * MISPREDICTION < known->ratio;
        /* The other candidates would have done worse on harder data too. Scaling their ratios alike
         * keeps the choice from hopping to whichever was measured longest ago. */
        double change = 1 + LEARNING_RATE * (ratio / known->ratio - 1);
        for (lb_codec_candidate *each = model->candidates; each < model->candidates + model->count;
             each++)
            if (each == candidate || each->measure.ratio < 1)
                each->measure.ratio = fmin(each->measure.ratio * change, 1);
        known->pack_time +=
            LEARNING_RATE * (fmin(pack_time, 2 * known->pack_time) - known->pack_time);
    }
    model->since_trial += expected_time(candidate, context) * (double)size;
}
