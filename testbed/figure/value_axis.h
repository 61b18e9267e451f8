/* The axis of a measure or of speed-ups: its range, its round ticks, and the whiskers along it. */
#pragma once

#include "testbed/compare/results.h"
#include "testbed/figure/canvas.h"

#define LB_MAX_TICKS 12

typedef struct {
    double value; /* NAN if there is none to draw */
    lb_interval interval;
} lb_estimate;

/* A void variant has none. */
lb_estimate lb_estimate_of_median(const lb_summary_row *row);

typedef struct {
    bool is_logarithmic;
    double ticks[LB_MAX_TICKS]; /* The first and the last are its ends. */
    size_t tick_count;
} lb_value_axis;

/* It has 0 on it, unless it may be logarithmic and the values lie far apart. It has the intervals
 * on it too, but not so much of them that they would flatten the values. */
lb_value_axis lb_value_axis_fit(const lb_estimate *estimates, size_t count,
                                bool may_be_logarithmic);

/* The value's place on the axis as drawn between two points. It is never beyond them. */
lb_point lb_value_axis_place(const lb_value_axis *axis, lb_point start, lb_point end, double value);

void lb_value_axis_whiskers(lb_canvas *canvas, const lb_value_axis *axis, lb_point start,
                            lb_point end, lb_estimate estimate);

/* "name: 1.5 (1.4 to 1.6)" */
lb_text lb_estimate_title(const char *name, lb_estimate estimate);
