#include "transport/compress/cost_model.h"

#include <math.h>

#include "common/memory.h"

#define TRIAL_SHARE 0.01
#define TRIAL_SHARE_SURPRISED 0.1
#define SURPRISE 1.25  /* a ratio this far off, either way */
#define MIN_GAIN 0.97  /* of time, for compression to be worth the application's CPU */
#define MIN_SHARE 0.25 /* even fully overlapped, CPU time is taken from the application */
#define LEARNING 0.25
#define SLOWING 1.1 /* of a dish, in one trial */

/* Until a codec is measured, a time that no machine beats, so that a fast path is spared trials of
 * slow codecs. zlib loses to filters and zstd wherever filters help, so it is offered only plain.
 */
static const struct {
    lb_codec codec, family;
    double least_time;
} codecs[] = {
    {LB_CODEC_LZ4, LB_CODEC_LZ4, 0.02},
    {LB_CODEC_ZSTD_ENTROPY, LB_CODEC_ZSTD, 0.2},
    {LB_CODEC_ZSTD, LB_CODEC_ZSTD, 0.4},
    {LB_CODEC_ZLIB, LB_CODEC_ZLIB, 3},
};

static bool offers_filter(const lb_compression *compression, lb_codec codec, lb_filter filter,
                          size_t width)
{
    if (compression->filter_fixed)
        return filter == compression->recipe.filter;
    return filter == LB_FILTER_NONE || (lb_filter_width(filter) == width &&
                                        (compression->codec_fixed || codec != LB_CODEC_ZLIB));
}

void lb_cost_model_init(lb_cost_model *menu, const lb_compression *compression, size_t width)
{
    *menu = (lb_cost_model){.insist = compression->codec_fixed};
    for (size_t i = 0; i < LB_COUNT(codecs); i++) {
        if (compression->codec_fixed && codecs[i].family != compression->recipe.codec)
            continue;
        for (int filter = 0; filter < LB_FILTER_COUNT; filter++)
            if (offers_filter(compression, codecs[i].codec, filter, width))
                menu->dishes[menu->count++] =
                    (lb_dish){{codecs[i].codec, filter}, {1, codecs[i].least_time, 0}, false};
    }
}

/* The CPUs and the wire work side by side: the slower sets the pace, and the faster adds the time
 * to fill the pipeline. */
static double time_with(lb_measure measure, lb_setting setting)
{
    double cpu = measure.pack_time + measure.expand_time;
    double wire = setting.wire_time * measure.ratio;
    return fmax(cpu, wire) + fmin(cpu, wire) * fmax(setting.share, MIN_SHARE);
}

static double expected_time(const lb_dish *dish, lb_setting setting)
{
    return dish ? time_with(dish->measure, setting) : setting.wire_time;
}

/* Overlap needs a core to spare and a path that takes no CPU itself, and neither is certain. So a
 * dish must beat plain sending even with half of it. */
static bool is_sure_gain(lb_measure measure, lb_setting setting)
{
    setting.share = fmax(setting.share, 0.5);
    return time_with(measure, setting) < setting.wire_time * MIN_GAIN;
}

lb_dish *lb_cost_model_choose(lb_cost_model *menu, lb_setting setting)
{
    lb_dish *best = NULL;
    double least = INFINITY;
    for (lb_dish *dish = menu->dishes; dish < menu->dishes + menu->count; dish++) {
        double cost = menu->insist ? dish->measure.ratio : expected_time(dish, setting);
        if (cost < least && (menu->insist || is_sure_gain(dish->measure, setting))) {
            least = cost;
            best = dish;
        }
    }
    return best;
}

bool lb_cost_model_trial_due(const lb_cost_model *menu)
{
    if (menu->insist && menu->count == 1)
        return false;
    return menu->since_trial * (menu->surprised ? TRIAL_SHARE_SURPRISED : TRIAL_SHARE) >=
           menu->trial_cost;
}

bool lb_cost_model_worth_trying(lb_cost_model *menu, lb_dish *dish, lb_setting setting)
{
    const lb_dish *best = lb_cost_model_choose(menu, setting);
    if (menu->insist || dish == best ||
        dish->measure.pack_time + dish->measure.expand_time < expected_time(best, setting))
        return true;
    /* One unlucky measurement must not shut a dish out for ever, nor a stale one let it back in. */
    dish->measure = (lb_measure){1, dish->measure.pack_time * 0.9, dish->measure.expand_time * 0.9};
    return false;
}

/* A trial finds caches and branch predictors cold, and can take several times as long as steady
 * use. That errs one way only, so a time may fall at once but rises slowly. */
void lb_cost_model_tried(lb_dish *dish, lb_measure measure)
{
    if (dish->tried) {
        measure.pack_time = fmin(measure.pack_time, dish->measure.pack_time * SLOWING);
        if (dish->measure.ratio < 1) /* or there was nothing to expand */
            measure.expand_time = fmin(measure.expand_time, dish->measure.expand_time * SLOWING);
    }
    dish->measure = measure;
    dish->tried = true;
}

void lb_cost_model_trial_over(lb_cost_model *menu, double cost)
{
    menu->trial_cost = fmax(cost, 1);
    menu->since_trial = 0;
    menu->surprised = false;
}

void lb_cost_model_served(lb_cost_model *menu, lb_dish *dish, lb_setting setting, size_t size,
                          double ratio, double pack_time)
{
    if (dish) {
        lb_measure *known = &dish->measure;
        menu->surprised |= ratio > known->ratio * SURPRISE || ratio * SURPRISE < known->ratio;
        /* The other dishes would have fared worse on harder data too. Moving them along keeps the
         * choice from hopping to whichever has the oldest figure. */
        double change = 1 + LEARNING * (ratio / known->ratio - 1);
        for (lb_dish *each = menu->dishes; each < menu->dishes + menu->count; each++)
            if (each == dish || each->measure.ratio < 1)
                each->measure.ratio = fmin(each->measure.ratio * change, 1);
        known->pack_time += LEARNING * (fmin(pack_time, 2 * known->pack_time) - known->pack_time);
    }
    menu->since_trial += expected_time(dish, setting) * (double)size;
}
