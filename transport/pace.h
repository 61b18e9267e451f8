/* The real rate of a path, from what has been seen to cross it. No I/O. Starts zeroed. */
#pragma once

#include <stddef.h>

#include "common/clock.h"

#define LB_PACE_SAMPLES 7

typedef struct {
    double samples[LB_PACE_SAMPLES]; /* nanoseconds a byte, the latest ones */
    size_t count;
    /* For a path that acknowledges: */
    size_t outstanding;
    lb_time since;
    double bytes, time; /* of the sample in the making */
} lb_pace;

/* The median of the latest samples, which ignores a burst or a stall. Without any, 1 Gbit/s. */
double lb_pace_wire_time(const lb_pace *pace);

/* Either something else measures the path, */
void lb_pace_sample(lb_pace *pace, double wire_time);

/* or the samples come from the time during which bytes were outstanding. */
void lb_pace_sent(lb_pace *pace, size_t bytes, lb_time now);
void lb_pace_arrived(lb_pace *pace, size_t bytes, lb_time now);
