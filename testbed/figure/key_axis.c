#include "testbed/figure/key_axis.h"

#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/memory.h"
#include "common/printable.h"
#include "common/units.h"
#include "testbed/figure/canvas.h"

static bool parse_duration(const char *text, uint64_t *nanoseconds, lb_error *error)
{
    lb_time duration = 0;
    bool parsed = lb_parse_duration(text, &duration, error);
    *nanoseconds = (uint64_t)duration;
    return parsed;
}

/* A value is taken for a quantity only if KEY=VALUE leaves no doubt. "10M" alone could be a rate, a
 * size, a length or ten minutes. */
typedef struct {
    const char *pattern;
    bool (*parse)(const char *text, uint64_t *value, lb_error *error);
    double step; /* from one unit to the next */
    const char *units[5];
} quantity_kind;

static const quantity_kind kinds[] = {
    {"@(*rate=[0-9.]*|*=*@(bit|bps|/s))",
     lb_parse_rate,
     1000,
     {"bit/s", "kbit/s", "Mbit/s", "Gbit/s", "Tbit/s"}},
    {"*=@(0|*s|*sec|*min)", parse_duration, 1000, {"ns", "\u00b5s", "ms", "s"}},
    {"*=@(0|*iB|+([0-9 ])B)", lb_parse_size, 1024, {"B", "KiB", "MiB", "GiB", "TiB"}},
    {"*=@(0|*B)", lb_parse_size, 1000, {"B", "kB", "MB", "GB", "TB"}},
    {"*length=*", lb_parse_length, 1000, {"mm", "m", "km"}},
};

/* These two put the numbers in the ticks' places, and return their unit, or NULL. */
static const char *read_quantities(const quantity_kind *kind, const lb_swept_key *key,
                                   lb_key_tick *ticks)
{
    double least = INFINITY;
    for (size_t i = 0; i < key->values.count; i++) {
        const char *text = key->values.items[i];
        uint64_t value = 0;
        if (fnmatch(kind->pattern, lb_sprintf("%s=%s", key->name, text).text,
                    FNM_EXTMATCH | FNM_CASEFOLD) != 0 ||
            !kind->parse(text, &value, &(lb_error){0}))
            return NULL;
        ticks[i].place = (double)value;
        least = value ? fmin(least, (double)value) : least;
    }
    size_t unit = 0;
    while (unit + 1 < LB_COUNT(kind->units) && kind->units[unit + 1] &&
           pow(kind->step, (double)unit + 1) <= least)
        unit++;
    for (size_t i = 0; i < key->values.count; i++)
        ticks[i].place /= pow(kind->step, (double)unit);
    return kind->units[unit];
}

/* Plain numbers, or percentages, among which 0 needs no sign. */
static const char *read_numbers(const lb_swept_key *key, lb_key_tick *ticks)
{
    size_t plain = 0;
    size_t percentages = 0;
    for (size_t i = 0; i < key->values.count; i++) {
        const char *text = key->values.items[i];
        char *end = NULL;
        ticks[i].place = strtod(text, &end);
        if (end == text || !(fabs(ticks[i].place) < 1e100) || strpbrk(text, "xX"))
            return NULL;
        plain += !*end;
        percentages += strcmp(end + strspn(end, " "), "%") == 0 || (!*end && ticks[i].place == 0);
    }
    if (plain == key->values.count && strcasecmp(key->name, "mtu") == 0)
        return "B";
    return plain == key->values.count ? "" : percentages == key->values.count ? "%" : NULL;
}

static int compare_places(const void *a, const void *b)
{
    double difference = ((const lb_key_tick *)a)->place - ((const lb_key_tick *)b)->place;
    return (difference > 0) - (difference < 0);
}

/* The ratio of the widest gap between neighbours to the narrowest. */
static double unevenness(const lb_key_tick *ticks, size_t count, bool logarithmic)
{
    double narrowest = INFINITY;
    double widest = 0;
    for (size_t i = 1; i < count; i++) {
        double gap = logarithmic ? log(ticks[i].place / ticks[i - 1].place)
                                 : ticks[i].place - ticks[i - 1].place;
        narrowest = fmin(narrowest, gap);
        widest = fmax(widest, gap);
    }
    return widest / narrowest;
}

/* A logarithmic axis has no place for 0, and a linear one would crowd the values near it. */
static lb_axis_kind kind_of(const lb_key_tick *ticks, size_t count)
{
    double linear = unevenness(ticks, count, false);
    if (!isfinite(linear) || (ticks[0].place == 0 && linear > 20))
        return LB_AXIS_CATEGORIES;
    return ticks[0].place > 0 && unevenness(ticks, count, true) < linear ? LB_AXIS_LOGARITHMIC
                                                                         : LB_AXIS_LINEAR;
}

static void place_numbers(lb_key_axis *axis)
{
    double low = axis->ticks[0].place;
    double high = axis->ticks[axis->tick_count - 1].place;
    for (lb_key_tick *tick = axis->ticks; tick < axis->ticks + axis->tick_count; tick++) {
        snprintf(tick->label, sizeof tick->label, "%.10g", tick->place);
        double share = axis->kind == LB_AXIS_LOGARITHMIC ? log(tick->place / low) / log(high / low)
                                                         : (tick->place - low) / (high - low);
        tick->place = 0.06 + 0.88 * share;
    }
}

static void place_categories(lb_key_axis *axis, const lb_swept_key *key)
{
    for (size_t i = 0; i < axis->tick_count; i++) {
        lb_key_tick *tick = &axis->ticks[i];
        *tick = (lb_key_tick){.point = i, .place = ((double)i + 0.5) / (double)axis->tick_count};
        lb_printable(lb_label_of(key->values.items[i]).text, tick->label, sizeof tick->label);
    }
}

lb_key_axis lb_key_axis_of(const lb_swept_key *key)
{
    lb_key_axis axis = {.title = lb_label_of(lb_variant_key_name(key->name)),
                        .ticks = lb_calloc(key->values.count, sizeof *axis.ticks),
                        .tick_count = key->values.count};
    const char *unit = read_numbers(key, axis.ticks);
    for (size_t i = 0; i < LB_COUNT(kinds) && !unit; i++)
        unit = read_quantities(&kinds[i], key, axis.ticks);
    for (size_t i = 0; i < axis.tick_count; i++)
        axis.ticks[i].point = i;
    qsort(axis.ticks, axis.tick_count, sizeof *axis.ticks, compare_places);
    bool is_name = strcasecmp(key->name, "seed") == 0; /* Its numbers have no order. */
    axis.kind = unit && !is_name ? kind_of(axis.ticks, axis.tick_count) : LB_AXIS_CATEGORIES;
    if (axis.kind == LB_AXIS_CATEGORIES) {
        place_categories(&axis, key);
        return axis;
    }
    place_numbers(&axis);
    if (*unit)
        axis.title = lb_sprintf("%s (%s)", lb_label_of(lb_variant_key_name(key->name)).text, unit);
    return axis;
}
