#include "testbed/figure/value_axis.h"

#include "common/printable.h"

#define LOGARITHMIC_FROM 25 /* the ratio of the greatest value to the least */
#define WHISKER_ROOM 2      /* how many times the values' reach the intervals may have */
#define GREATEST_END 1e300

lb_estimate lb_estimate_of_median(const lb_summary_row *row)
{
    return lb_summary_row_is_good(row) ? (lb_estimate){row->median, row->median_interval}
                                       : (lb_estimate){NAN, LB_NO_INTERVAL};
}

static void add_ticks(lb_value_axis *axis, double low, double high, double step)
{
    double first = floor(low / step + 1e-9);
    double last = fmax(ceil(high / step - 1e-9), first + 1);
    for (; axis->tick_count < LB_MAX_TICKS && first + (double)axis->tick_count <= last;
         axis->tick_count++) {
        double tick = (first + (double)axis->tick_count) * step;
        axis->ticks[axis->tick_count] = axis->is_logarithmic ? pow(10, tick) : tick;
    }
}

static double round_step(double range)
{
    double power = pow(10, floor(log10(range / 6)));
    double factor = range / 6 / power;
    return power * (factor <= 1 ? 1 : factor <= 2 ? 2 : factor <= 5 ? 5 : 10);
}

lb_value_axis lb_value_axis_fit(const lb_estimate *estimates, size_t count, bool may_be_logarithmic)
{
    lb_interval values = LB_NO_INTERVAL;
    lb_interval whiskers = LB_NO_INTERVAL;
    for (const lb_estimate *each = estimates; each < estimates + count; each++) {
        values = (lb_interval){fmin(values.low, each->value), fmax(values.high, each->value)};
        whiskers = (lb_interval){fmin(whiskers.low, fmin(each->value, each->interval.low)),
                                 fmax(whiskers.high, fmax(each->value, each->interval.high))};
    }
    lb_value_axis axis = {.is_logarithmic = may_be_logarithmic && values.low > 0 &&
                                            values.high > LOGARITHMIC_FROM * values.low};
    if (axis.is_logarithmic) {
        double low = log10(fmax(whiskers.low, values.low / WHISKER_ROOM));
        double high = log10(fmin(whiskers.high, values.high * WHISKER_ROOM));
        add_ticks(&axis, low, high, ceil((high - low) / 6));
        return axis;
    }
    double reach = fmin(WHISKER_ROOM * fmax(fabs(values.low), fabs(values.high)), GREATEST_END);
    double low = fmax(fmin(whiskers.low, 0), -reach);
    double high = fmin(fmax(whiskers.high, 0), reach);
    add_ticks(&axis, low, high, high - low > 1 / GREATEST_END ? round_step(high - low) : 1);
    return axis;
}

lb_point lb_value_axis_place(const lb_value_axis *axis, lb_point start, lb_point end, double value)
{
    double low = axis->ticks[0];
    double high = axis->ticks[axis->tick_count - 1];
    double share = axis->is_logarithmic ? (log(value) - log(low)) / (log(high) - log(low))
                                        : (value - low) / (high - low);
    share = fmin(fmax(share, 0), 1);
    return (lb_point){start.x + share * (end.x - start.x), start.y + share * (end.y - start.y)};
}

void lb_value_axis_whiskers(lb_canvas *canvas, const lb_value_axis *axis, lb_point start,
                            lb_point end, lb_estimate estimate)
{
    lb_interval interval = estimate.interval;
    if (!lb_interval_exists(interval))
        return;
    lb_point centre = lb_value_axis_place(axis, start, end, estimate.value);
    lb_canvas_whisker(canvas, centre, lb_value_axis_place(axis, start, end, interval.low),
                      interval.low < axis->ticks[0]);
    lb_canvas_whisker(canvas, centre, lb_value_axis_place(axis, start, end, interval.high),
                      interval.high > axis->ticks[axis->tick_count - 1]);
}

lb_text lb_estimate_title(const char *name, lb_estimate estimate)
{
    if (!lb_interval_exists(estimate.interval))
        return lb_sprintf("%s: %.4g", LB_SHOWN_PATH(name), estimate.value);
    return lb_sprintf("%s: %.4g (%.4g to %.4g)", LB_SHOWN_PATH(name), estimate.value,
                      estimate.interval.low, estimate.interval.high);
}
