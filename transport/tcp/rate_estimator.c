#include "transport/tcp/rate_estimator.h"

#include <sys/param.h>

#define GIGABIT 8.0 /* nanoseconds a byte */
#define SAMPLE_BYTES (32 * 1024)
/* TCP repeats its best estimate for as long as the sender leaves the path idle. That is weak
 * evidence, but in time it must outweigh older samples. */
#define REPEATS_PER_SAMPLE 8
#define MIN_OF_READING 0.2

double lb_rate_estimator_wire_time(const lb_rate_estimator *estimator)
{
    size_t count = MIN(estimator->count, LB_RATE_ESTIMATOR_SAMPLES);
    double sorted[LB_RATE_ESTIMATOR_SAMPLES] = {GIGABIT};
    for (size_t i = 0; i < count; i++) {
        size_t place = i;
        for (; place > 0 && sorted[place - 1] > estimator->samples[i]; place--)
            sorted[place] = sorted[place - 1];
        sorted[place] = estimator->samples[i];
    }
    return sorted[count / 2];
}

static void add_sample(lb_rate_estimator *estimator, double wire_time)
{
    estimator->samples[estimator->count++ % LB_RATE_ESTIMATOR_SAMPLES] = wire_time;
}

void lb_rate_estimator_wrote(lb_rate_estimator *estimator, size_t bytes)
{
    estimator->burst += bytes;
}

/* TCP's estimate includes a round trip, which fewer bytes would not shorten. For a short burst on a
 * fast path that is most of it. */
void lb_rate_estimator_read(lb_rate_estimator *estimator, lb_tcp_reading reading)
{
    if (reading.idle && estimator->burst > 0) {
        estimator->last_burst = estimator->burst;
        estimator->burst = 0;
    }
    size_t bytes = MAX(estimator->burst, estimator->last_burst);
    if (reading.wire_time <= 0 || bytes == 0 ||
        (reading.wire_time == estimator->reading && ++estimator->repeats % REPEATS_PER_SAMPLE != 0))
        return;
    estimator->reading = reading.wire_time;
    estimator->repeats = 0;
    double latency = (double)reading.round_trip / (double)bytes;
    add_sample(estimator, MAX(reading.wire_time - latency, reading.wire_time * MIN_OF_READING));
}

void lb_rate_estimator_sent(lb_rate_estimator *estimator, size_t bytes, lb_time now)
{
    if (estimator->outstanding == 0)
        estimator->since = now;
    estimator->outstanding += bytes;
}

void lb_rate_estimator_arrived(lb_rate_estimator *estimator, size_t bytes, lb_time now)
{
    if (bytes == 0)
        return;
    estimator->outstanding -= bytes;
    estimator->bytes += (double)bytes;
    estimator->time += (double)MAX(now - estimator->since, 1);
    estimator->since = now;
    if (estimator->bytes >= SAMPLE_BYTES || estimator->count == 0) {
        add_sample(estimator, estimator->time / estimator->bytes);
        estimator->bytes = estimator->time = 0;
    }
}
