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

static lb_measure measure(lb_selector *chooser, lb_codec_config recipe, const uint8_t *sample,
                          size_t size)
{
    double start = cpu_time();
    size_t packed = lb_block_pack(&chooser->blocks, recipe, sample, size, chooser->packed);
    double middle = cpu_time();
    if (packed)
        lb_block_expand(&chooser->blocks, recipe, chooser->packed, packed, chooser->expanded, size);
    return (lb_measure){.ratio = packed ? (double)packed / (double)size : 1,
                        .pack_time = (middle - start) / (double)size,
                        .expand_time = (cpu_time() - middle) / (double)size};
}

static void hold_trial(lb_selector *chooser, lb_cost_model *menu, lb_setting setting,
                       const lb_frame *frame)
{
    size_t size = MIN(frame->plain_size, SAMPLE_SIZE);
    const uint8_t *sample = frame->block + (frame->plain_size - size) / 2;
    double cost = 0;
    for (lb_dish *dish = menu->dishes; dish < menu->dishes + menu->count; dish++) {
        if (!lb_cost_model_worth_trying(menu, dish, setting))
            continue;
        /* A first use may allocate memory, which says nothing about speed. */
        if (!dish->tried)
            lb_cost_model_tried(dish, measure(chooser, dish->recipe, sample, size));
        lb_measure fresh = measure(chooser, dish->recipe, sample, size);
        lb_cost_model_tried(dish, fresh);
        cost += MAX(fresh.pack_time + fresh.expand_time, MIN_TRIAL_TIME) * (double)size;
    }
    lb_cost_model_trial_over(menu, cost);
}

static lb_cost_model *menu_for(const lb_selector *chooser, lb_tastes *tastes,
                               const lb_compression *compression, lb_kind kind)
{
    if (tastes->menus[kind.index])
        return tastes->menus[kind.index];
    lb_cost_model *menu = tastes->menus[kind.index] = lb_malloc(sizeof *menu);
    if (chooser->latest[kind.index])
        *menu = *chooser->latest[kind.index];
    else
        lb_cost_model_init(menu, compression, kind.width);
    return menu;
}

void lb_selector_pack(lb_selector *chooser, lb_tastes *tastes, const lb_compression *compression,
                      lb_setting setting, lb_frame *frame)
{
    size_t size = frame->plain_size;
    lb_kind kind = lb_probe(frame->block, size);
    lb_cost_model *menu = menu_for(chooser, tastes, compression, kind);
    if (lb_cost_model_trial_due(menu)) {
        hold_trial(chooser, menu, setting, frame);
        chooser->latest[kind.index] = menu;
    }
    lb_dish *dish = lb_cost_model_choose(menu, setting);
    if (!dish) {
        lb_cost_model_served(menu, NULL, setting, size, 1, 0);
        return;
    }
    double start = cpu_time();
    size_t packed =
        lb_block_pack(&chooser->blocks, dish->recipe, frame->block, size, chooser->packed);
    lb_cost_model_served(menu, dish, setting, size, packed ? (double)packed / (double)size : 1,
                         (cpu_time() - start) / (double)size);
    if (packed) {
        frame->codec = dish->recipe.codec;
        frame->filter = dish->recipe.filter;
        frame->block = chooser->packed;
        frame->block_size = (uint32_t)packed;
    }
}

void lb_tastes_clear(lb_tastes *tastes)
{
    for (size_t i = 0; i < LB_KIND_COUNT; i++)
        free(tastes->menus[i]);
    *tastes = (lb_tastes){0};
}

void lb_selector_clear(lb_selector *chooser)
{
    lb_codec_clear(&chooser->blocks.codecs);
}
