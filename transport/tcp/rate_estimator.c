#include "transport/tcp/rate_estimator.h"

#include <sys/param.h>

#define GIGABIT 8.0
#define SAMPLE_BYTES (32 * 1024)
/* TCP repeats its best figure for as long as the sender leaves the path idle. That is weak
 * evidence, but in time it must outweigh older samples. */
#define REPEATS_A_SAMPLE 8
#define MIN_OF_READING 0.2

double lb_rate_estimator_wire_time(const lb_rate_estimator *pace)
{
    size_t count = MIN(pace->count, LB_RATE_ESTIMATOR_SAMPLES);
    double sorted[LB_RATE_ESTIMATOR_SAMPLES] = {GIGABIT};
    for (size_t i = 0; i < count; i++) {
        size_t place = i;
        for (; place > 0 && sorted[place - 1] > pace->samples[i]; place--)
            sorted[place] = sorted[place - 1];
        sorted[place] = pace->samples[i];
    }
    return sorted[count / 2];
}

static void add_sample(lb_rate_estimator *pace, double wire_time)
{
    pace->samples[pace->count++ % LB_RATE_ESTIMATOR_SAMPLES] = wire_time;
}

void lb_rate_estimator_wrote(lb_rate_estimator *pace, size_t bytes)
{
    pace->burst += bytes;
}

/* TCP's figure includes a round trip, which fewer bytes would not shorten. For a short burst on a
 * fast path that is most of it. */
void lb_rate_estimator_read(lb_rate_estimator *pace, lb_tcp_reading reading)
{
    if (reading.idle && pace->burst > 0) {
        pace->last_burst = pace->burst;
        pace->burst = 0;
    }
    size_t bytes = MAX(pace->burst, pace->last_burst);
    if (reading.wire_time <= 0 || bytes == 0 ||
        (reading.wire_time == pace->reading && ++pace->repeats % REPEATS_A_SAMPLE != 0))
        return;
    pace->reading = reading.wire_time;
    pace->repeats = 0;
    double latency = (double)reading.round_trip / (double)bytes;
    add_sample(pace, MAX(reading.wire_time - latency, reading.wire_time * MIN_OF_READING));
}

void lb_rate_estimator_sent(lb_rate_estimator *pace, size_t bytes, lb_time now)
{
    if (pace->outstanding == 0)
        pace->since = now;
    pace->outstanding += bytes;
}

void lb_rate_estimator_arrived(lb_rate_estimator *pace, size_t bytes, lb_time now)
{
    if (bytes == 0)
        return;
    pace->outstanding -= bytes;
    pace->bytes += (double)bytes;
    pace->time += (double)MAX(now - pace->since, 1);
    pace->since = now;
    if (pace->bytes >= SAMPLE_BYTES || pace->count == 0) {
        add_sample(pace, pace->time / pace->bytes);
        pace->bytes = pace->time = 0;
    }
}
