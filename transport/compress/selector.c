#include "transport/compress/selector.h"

#include <stdlib.h>
#include <sys/param.h>
#include <time.h>

#include "common/memory.h"

#define SAMPLE_SIZE (16 * 1024)
/* Nanoseconds a byte. Where computation is free, trials would otherwise follow every block. */
#define MIN_TRIAL_TIME 0.5

/* The thread's own time, which other processes on a busy machine do not stretch. */
static double cpu_time(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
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
    return (lb_codec_measure){.ratio = packed ? (double)packed / (double)size : 1,
                              .pack_time = (middle - start) / (double)size,
                              .expand_time = (cpu_time() - middle) / (double)size};
}

static void run_trial(lb_selector *selector, lb_cost_model *model, lb_block_context context,
                      const lb_frame *frame)
{
    size_t size = MIN(frame->plain_size, SAMPLE_SIZE);
    const uint8_t *sample = frame->block + (frame->plain_size - size) / 2;
    double cost = 0;
    for (lb_codec_candidate *candidate = model->candidates;
         candidate < model->candidates + model->count; candidate++) {
        if (!lb_cost_model_worth_trying(model, candidate, context))
            continue;
        /* A first use may allocate memory, which says nothing about speed. */
        if (!candidate->tried)
            lb_cost_model_tried(candidate, measure(selector, candidate->config, sample, size));
        lb_codec_measure fresh = measure(selector, candidate->config, sample, size);
        lb_cost_model_tried(candidate, fresh);
        cost += MAX(fresh.pack_time + fresh.expand_time, MIN_TRIAL_TIME) * (double)size;
    }
    lb_cost_model_trial_over(model, cost);
}

static lb_cost_model *model_for(const lb_selector *selector, lb_peer_models *models,
                                const lb_compression *compression, lb_data_class data_class)
{
    if (models->by_class[data_class.index])
        return models->by_class[data_class.index];
    lb_cost_model *model = models->by_class[data_class.index] = lb_malloc(sizeof *model);
    if (selector->latest[data_class.index])
        *model = *selector->latest[data_class.index];
    else
        lb_cost_model_init(model, compression, data_class.width);
    return model;
}

void lb_selector_pack(lb_selector *selector, lb_peer_models *models,
                      const lb_compression *compression, lb_block_context context, lb_frame *frame)
{
    size_t size = frame->plain_size;
    lb_data_class data_class = lb_classify(frame->block, size);
    lb_cost_model *model = model_for(selector, models, compression, data_class);
    if (lb_cost_model_trial_due(model)) {
        run_trial(selector, model, context, frame);
        selector->latest[data_class.index] = model;
    }
    lb_codec_candidate *candidate = lb_cost_model_choose(model, context);
    if (!candidate) {
        lb_cost_model_update(model, NULL, context, size, 1, 0);
        return;
    }
    double start = cpu_time();
    size_t packed =
        lb_block_pack(&selector->blocks, candidate->config, frame->block, size, selector->packed);
    lb_cost_model_update(model, candidate, context, size,
                         packed ? (double)packed / (double)size : 1,
                         (cpu_time() - start) / (double)size);
    if (packed) {
        frame->codec = candidate->config.codec;
        frame->filter = candidate->config.filter;
        frame->block = selector->packed;
        frame->block_size = (uint32_t)packed;
    }
}

void lb_peer_models_clear(lb_peer_models *models)
{
    for (size_t i = 0; i < LB_DATA_CLASS_COUNT; i++)
        free(models->by_class[i]);
    *models = (lb_peer_models){0};
}

void lb_selector_clear(lb_selector *selector)
{
    lb_codec_clear(&selector->blocks.codecs);
}
