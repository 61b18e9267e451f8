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

typedef struct {
    double size;
    unsigned degrees; /* of freedom */
} standard_error;

static bool is_positive(lb_sorted_sample sample)
{
    return sample.values[0] > 0;
}

static standard_error error_of_median(lb_sorted_sample sample)
{
    size_t first = sample.count / 2 - (size_t)ceil(sqrt((double)sample.count) / 2);
    size_t last = sample.count - 1 - first;
    double low = sample.values[first];
    double high = sample.values[last];
    return (standard_error){(is_positive(sample) ? log(high / low) : high - low) / 2,
                            (unsigned)(last - first)};
}

static lb_interval within_factor(double centre, double logarithm)
{
    lb_interval interval = {centre / exp(logarithm), centre * exp(logarithm)};
    return isfinite(interval.high) ? interval : LB_NO_INTERVAL;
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
    standard_error error = error_of_median(sample);
    double margin = t_quantile(error.degrees) * error.size;
    double median = lb_median(sample);
    if (is_positive(sample))
        return within_factor(median, margin);
    return isfinite(fabs(median) + margin) ? (lb_interval){median - margin, median + margin}
                                           : LB_NO_INTERVAL;
}

lb_interval lb_ratio_interval(lb_sorted_sample numerator, lb_sorted_sample denominator)
{
    if (numerator.count < 2 || denominator.count < 2 || !is_positive(numerator) ||
        !is_positive(denominator))
        return LB_NO_INTERVAL;
    standard_error a = error_of_median(numerator);
    standard_error b = error_of_median(denominator);
    double size = hypot(a.size, b.size);
    double shares = pow(a.size / size, 4) / a.degrees + pow(b.size / size, 4) / b.degrees;
    /* Welch's degrees of freedom are rounded down, but not because of a rounding error. */
    unsigned degrees = shares > 0 ? (unsigned)(1 / shares + 1e-6) : 1;
    return within_factor(lb_median(numerator) / lb_median(denominator), t_quantile(degrees) * size);
}
