#include "transport/pace.h"

#include <sys/param.h>

#define GIGABIT 8.0
#define SAMPLE_BYTES (32 * 1024)

double lb_pace_wire_time(const lb_pace *pace)
{
    size_t count = MIN(pace->count, LB_PACE_SAMPLES);
    double sorted[LB_PACE_SAMPLES] = {GIGABIT};
    for (size_t i = 0; i < count; i++) {
        size_t place = i;
        for (; place > 0 && sorted[place - 1] > pace->samples[i]; place--)
            sorted[place] = sorted[place - 1];
        sorted[place] = pace->samples[i];
    }
    return sorted[count / 2];
}

void lb_pace_sample(lb_pace *pace, double wire_time)
{
    if (pace->count == 0 || pace->samples[(pace->count - 1) % LB_PACE_SAMPLES] != wire_time)
        pace->samples[pace->count++ % LB_PACE_SAMPLES] = wire_time;
}

void lb_pace_sent(lb_pace *pace, size_t bytes, lb_time now)
{
    if (pace->outstanding == 0)
        pace->since = now;
    pace->outstanding += bytes;
}

void lb_pace_arrived(lb_pace *pace, size_t bytes, lb_time now)
{
    if (bytes == 0)
        return;
    pace->outstanding -= bytes;
    pace->bytes += (double)bytes;
    pace->time += (double)MAX(now - pace->since, 1);
    pace->since = now;
    if (pace->bytes >= SAMPLE_BYTES || pace->count == 0) {
        lb_pace_sample(pace, pace->time / pace->bytes);
        pace->bytes = pace->time = 0;
    }
}
