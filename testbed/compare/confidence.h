/* Confidence intervals of 95% for a median and for a ratio of two medians. No I/O.
 *
 * Six values or more have an interval between two order statistics, which holds for any
 * distribution. Fewer cannot reach 95% that way, and a bootstrap would only seem to. They get
 * Student's interval of their logarithms, which is exact for the median of a log-normal
 * distribution; or of the values themselves, unless all are above 0.
 *
 * The ratio of two such small samples has Welch's interval of the logarithms. Otherwise the two
 * medians' intervals are combined by the method of variance estimates recovery (MOVER). */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stddef.h>

#define LB_MIN_FOR_ORDER_STATISTICS 6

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
