#include "transport/compress/selector.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>
#include <time.h>

#include "common/log.h"
#include "common/memory.h"

#define SAMPLE_SIZE (16 * 1024)
#define MAX_PREPARED_TIME 10 /* nanoseconds a byte; a slower codec is seldom used */
#define CHOICE_LIFE 200e3    /* nanoseconds that the plain bytes would take on the wire */
#define CHOICE_BYTES 98304   /* at most, or a fast path would be slow to learn of a bad choice */
#define LEARNING_BLOCKS 8    /* of a class, for which no choice stands */
#define ALIKE 0.125          /* the greatest difference, as a share */

/* The thread's own time, which other processes on a busy machine do not stretch. */
static double cpu_time(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static double ratio_of(size_t packed, size_t size)
{
    return packed ? (double)packed / (double)size : 1;
}

static lb_codec_measure measure(lb_selector *selector, lb_codec_config config,
                                const uint8_t *sample, size_t size)
{
    double start = cpu_time();
    size_t packed = lb_block_pack(&selector->blocks, config, sample, size, selector->packed);
    double middle = cpu_time();
    if (packed)
        lb_block_expand(&selector->blocks, config, selector->packed, packed, selector->expanded,
                        size);
    return (lb_codec_measure){.ratio = ratio_of(packed, size),
                              .pack_time = MAX(middle - start, 1) / (double)size,
                              .expand_time = (cpu_time() - middle) / (double)size};
}

/* Returns the nanoseconds that it took. */
static double run_trial(lb_selector *selector, lb_cost_model *model, lb_codec_candidate *candidate,
                        lb_block_context context, const lb_frame *frame)
{
    double start = cpu_time();
    size_t size = MIN(frame->plain_size, SAMPLE_SIZE);
    const uint8_t *sample =
        frame->block + (frame->plain_size - size) / 2 / LB_MAX_WORD * LB_MAX_WORD;
    lb_codec_trial trial = {.measure = measure(selector, candidate->config, sample, size),
                            .rival = lb_cost_model_choose(model, context),
                            .size = size};
    if (trial.rival && trial.rival->tried)
        trial.rival_ratio = ratio_of(
            lb_block_pack(&selector->blocks, trial.rival->config, sample, size, selector->packed),
            size);
    else
        trial.rival = NULL;
    /* A codec that has not run lately finds the caches cold, and may allocate memory. */
    if (lb_cost_model_is_promising(model, trial.measure, context)) {
        lb_codec_measure again = measure(selector, candidate->config, sample, size);
        trial.measure.pack_time = MIN(trial.measure.pack_time, again.pack_time);
        trial.measure.expand_time = MIN(trial.measure.expand_time, again.expand_time);
    }
    trial.cost = cpu_time() - start;
    lb_cost_model_tried(model, candidate, trial);
    lb_debug("a trial of %s+%s took %.0f ns: ratio %.3f, %.2f + %.2f ns a byte",
             lb_codecs[candidate->config.codec].name, lb_filter_names[candidate->config.filter],
             trial.cost, trial.measure.ratio, trial.measure.pack_time, trial.measure.expand_time);
    return trial.cost;
}

static lb_cost_model *model_for(lb_selector *selector, const lb_compression *compression,
                                lb_data_class data_class)
{
    lb_cost_model **model = &selector->models[data_class.index];
    if (!*model) {
        *model = lb_malloc(sizeof **model);
        lb_cost_model_init(*model, compression, data_class.filter);
    }
    return *model;
}

/* Returns the ratio. */
static double pack_with(lb_selector *selector, lb_codec_config config, lb_frame *frame)
{
    size_t packed =
        lb_block_pack(&selector->blocks, config, frame->block, frame->plain_size, selector->packed);
    if (packed) {
        frame->codec = config.codec;
        frame->filter = config.filter;
        frame->block = selector->packed;
        frame->block_size = (uint32_t)packed;
    }
    return ratio_of(packed, frame->plain_size);
}

static bool is_alike(double value, double model)
{
    return fabs(value - model) <= ALIKE * model;
}

static bool stands_for(const lb_standing_choice *choice, lb_data_class data_class,
                       lb_block_context context)
{
    return context.size <= choice->left && data_class.index == choice->data_class &&
           is_alike(context.wire_time, choice->context.wire_time) &&
           is_alike(context.share, choice->context.share) &&
           is_alike((double)context.size, (double)choice->context.size);
}

static double follow_choice(lb_selector *selector, lb_frame *frame)
{
    lb_standing_choice *choice = &selector->standing;
    double ratio = pack_with(selector, choice->config, frame);
    choice->left = ratio < MIN(choice->ratio + ALIKE, 1) ? choice->left - frame->plain_size : 0;
    selector->unseen += frame->plain_size;
    return choice->pack_time * frame->plain_size;
}

static double choose_and_pack(lb_selector *selector, const lb_compression *compression,
                              lb_data_class data_class, lb_block_context context, lb_frame *frame)
{
    size_t size = frame->plain_size;
    lb_cost_model *model = model_for(selector, compression, data_class);
    lb_cost_model_begin_block(model, context, selector->unseen);
    selector->unseen = selector->standing.left = 0;
    double trials = 0;
    lb_codec_candidate *candidate = NULL;
    while ((candidate = lb_cost_model_next_trial(model, context)))
        trials += run_trial(selector, model, candidate, context, frame);
    candidate = lb_cost_model_choose(model, context);
    lb_debug("%zu bytes of class %u, on a path of %.2f ns a byte, take %s+%s", size,
             data_class.index, context.wire_time,
             lb_codecs[candidate ? candidate->config.codec : 0].name,
             lb_filter_names[candidate ? candidate->config.filter : 0]);
    if (!candidate)
        return trials;
    double start = cpu_time();
    double ratio = pack_with(selector, candidate->config, frame);
    double time = cpu_time() - start;
    lb_cost_model_used(model, candidate, ratio, time / (double)size);
    if (!compression->codec_fixed && model->blocks > LEARNING_BLOCKS)
        selector->standing = (lb_standing_choice){
            .config = candidate->config,
            .data_class = data_class.index,
            .context = context,
            .ratio = ratio,
            .pack_time = time / (double)size,
            .left = (size_t)MIN(CHOICE_LIFE / context.wire_time, CHOICE_BYTES)};
    return trials + time;
}

double lb_selector_pack(lb_selector *selector, const lb_compression *compression,
                        lb_block_context context, lb_frame *frame)
{
    if (context.wire_time == 0 && !compression->codec_fixed)
        return 0;
    lb_data_class data_class = lb_classify(frame->block, frame->plain_size);
    return stands_for(&selector->standing, data_class, context)
               ? follow_choice(selector, frame)
               : choose_and_pack(selector, compression, data_class, context, frame);
}

static void rehearse(lb_selector *selector, lb_block_state *expander, lb_codec_config config,
                     size_t size)
{
    size_t packed =
        lb_block_pack(&selector->blocks, config, selector->expanded, size, selector->packed);
    lb_block_state *states[] = {&selector->blocks, expander};
    for (size_t i = 0; packed && i < LB_COUNT(states); i++)
        lb_block_expand(states[i], config, selector->packed, packed, selector->expanded, size);
}

void lb_selector_prepare(lb_selector *selector, lb_block_state *expander)
{
    unsigned seed = 1;
    for (size_t i = 0; i < LB_MAX_BLOCK; i += 2) /* with both repeats and rare values */
        selector->expanded[i] = (uint8_t)__builtin_popcount((unsigned)rand_r(&seed));
    for (size_t codec = LB_CODEC_NONE + 1; codec < lb_codec_count; codec++) {
        if (lb_codecs[codec].usual_time > MAX_PREPARED_TIME)
            continue;
        rehearse(selector, expander, (lb_codec_config){codec, LB_FILTER_NONE}, SAMPLE_SIZE);
        rehearse(selector, expander, (lb_codec_config){codec, LB_FILTER_DELTA4}, LB_MAX_BLOCK);
    }
}

void lb_selector_clear(lb_selector *selector)
{
    for (size_t i = 0; i < LB_DATA_CLASS_COUNT; i++) {
        free(selector->models[i]);
        selector->models[i] = NULL;
    }
    lb_codec_clear(&selector->blocks.codecs);
}
