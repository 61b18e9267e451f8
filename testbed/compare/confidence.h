/* Confidence intervals of 95% for a median and for a ratio of two medians. No I/O.
 *
 * The interval is Olive's: the median, plus and minus a quantile of Student's t times Bloch and
 * Gastwirth's standard error, which is half the distance between two order statistics. Unlike a
 * bootstrap or an interval of ranks, it reaches its confidence with as few as two values. It is
 * taken of the logarithms if all values are above 0. A ratio combines two errors as Welch does. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stddef.h>

#define LB_CONFIDENCE_METHOD "Student's t about the median, after Olive"

typedef struct {
    double low, high; /* NAN if there is none */
} lb_interval;

#define LB_NO_INTERVAL ((lb_interval){NAN, NAN})

static inline bool lb_interval_exists(lb_interval interval)
{
    return !isnan(interval.low);
}

typedef struct {
    double *values; /* in rising order */
    size_t count;
} lb_sorted_sample;

/* NAN for an empty sample. */
double lb_median(lb_sorted_sample sample);

/* There is none for fewer than two values. */
lb_interval lb_median_interval(lb_sorted_sample sample);

/* There is none unless each of these independent samples has two values or more, all above 0. */
lb_interval lb_ratio_interval(lb_sorted_sample numerator, lb_sorted_sample denominator);
