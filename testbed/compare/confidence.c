#include "testbed/compare/confidence.h"

#define CONFIDENCE 0.95

/* The probability that |t| < sqrt(degrees) * tan(angle), by its finite series. */
static double t_probability(double angle, unsigned degrees)
{
    bool odd = degrees % 2;
    double sum = 0;
    double term = odd ? cos(angle) : 1;
    for (unsigned power = odd; power + 2 <= degrees; power += 2) {
        sum += term;
        term *= cos(angle) * cos(angle) * (power + 1) / (power + 2);
    }
    return odd ? (angle + sin(angle) * sum) / M_PI_2 : sin(angle) * sum;
}

static double t_quantile(unsigned degrees)
{
    double angle = 0;
    for (int bit = 1; bit <= 40; bit++)
        if (t_probability(angle + ldexp(M_PI_2, -bit), degrees) < CONFIDENCE)
            angle += ldexp(M_PI_2, -bit);
    return sqrt(degrees) * tan(angle);
}

static bool is_small(lb_sorted_sample sample)
{
    return sample.count < LB_MIN_FOR_ORDER_STATISTICS;
}

static bool is_positive(lb_sorted_sample sample)
{
    return sample.values[0] > 0;
}

static double on_scale(lb_sorted_sample sample, size_t index)
{
    return is_positive(sample) ? log(sample.values[index]) : sample.values[index];
}

/* Of the logarithms, if the sample has them. */
typedef struct {
    double value, variance; /* the mean's own, which is the square of its standard error */
} mean;

static mean mean_of(lb_sorted_sample sample)
{
    double count = (double)sample.count;
    mean found = {0};
    for (size_t i = 0; i < sample.count; i++)
        found.value += on_scale(sample, i) / count;
    for (size_t i = 0; i < sample.count; i++)
        found.variance += pow(on_scale(sample, i) - found.value, 2) / (count - 1) / count;
    return found;
}

/* An interval about a mean is widened in the rare case that it lacks the estimate from medians. */
static lb_interval including(double estimate, double low, double high)
{
    return isfinite(high - low) ? (lb_interval){fmin(low, estimate), fmax(high, estimate)}
                                : LB_NO_INTERVAL;
}

static lb_interval student_interval(lb_sorted_sample sample)
{
    mean centre = mean_of(sample);
    double margin = t_quantile((unsigned)sample.count - 1) * sqrt(centre.variance);
    double low = centre.value - margin;
    double high = centre.value + margin;
    return is_positive(sample) ? including(lb_median(sample), exp(low), exp(high))
                               : including(lb_median(sample), low, high);
}

/* The number of values below the true median is binomial. */
static lb_interval order_interval(lb_sorted_sample sample)
{
    size_t dropped = 0; /* at either end */
    double term = ldexp(1, -(int)sample.count);
    for (double tail = term;; dropped++) {
        term *= (double)(sample.count - dropped) / (double)(dropped + 1);
        tail += term;
        if (2 * tail > 1 - CONFIDENCE)
            return (lb_interval){sample.values[dropped], sample.values[sample.count - 1 - dropped]};
    }
}

double lb_median(lb_sorted_sample sample)
{
    const double *values = sample.values;
    return sample.count ? values[(sample.count - 1) / 2] / 2 + values[sample.count / 2] / 2 : NAN;
}

lb_interval lb_median_interval(lb_sorted_sample sample)
{
    if (sample.count < 2)
        return LB_NO_INTERVAL;
    return is_small(sample) ? student_interval(sample) : order_interval(sample);
}

static lb_interval welch_interval(lb_sorted_sample numerator, lb_sorted_sample denominator)
{
    mean a = mean_of(numerator);
    mean b = mean_of(denominator);
    double variance = a.variance + b.variance;
    double shares = pow(a.variance / variance, 2) / (double)(numerator.count - 1) +
                    pow(b.variance / variance, 2) / (double)(denominator.count - 1);
    /* The degrees of freedom are rounded down, but not because of a rounding error. */
    double margin = t_quantile(shares > 0 ? (unsigned)(1 / shares + 1e-6) : 1) * sqrt(variance);
    return including(lb_median(numerator) / lb_median(denominator), exp(a.value - b.value - margin),
                     exp(a.value - b.value + margin));
}

static lb_interval mover_interval(lb_sorted_sample numerator, lb_sorted_sample denominator)
{
    double a = lb_median(numerator);
    double b = lb_median(denominator);
    lb_interval of_a = lb_median_interval(numerator);
    lb_interval of_b = lb_median_interval(denominator);
    return including(a / b, a / b / exp(hypot(log(a / of_a.low), log(of_b.high / b))),
                     a / b * exp(hypot(log(of_a.high / a), log(b / of_b.low))));
}

lb_interval lb_ratio_interval(lb_sorted_sample numerator, lb_sorted_sample denominator)
{
    if (numerator.count < 2 || denominator.count < 2 || !is_positive(numerator) ||
        !is_positive(denominator))
        return LB_NO_INTERVAL;
    return is_small(numerator) && is_small(denominator) ? welch_interval(numerator, denominator)
                                                        : mover_interval(numerator, denominator);
}
