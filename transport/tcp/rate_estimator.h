/* Estimates a path's real rate from what has been seen to cross it. The cost model weighs
 * compressing against that rate. No I/O. Starts zeroed. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "common/clock.h"

#define LB_RATE_ESTIMATOR_SAMPLES 7

typedef struct {
    double samples[LB_RATE_ESTIMATOR_SAMPLES]; /* nanoseconds a byte, the latest ones */
    size_t count;
    /* For a path that TCP measures: */
    double reading;
    size_t repeats;
    size_t burst, last_burst; /* bytes written since the path was idle, and the time before */
    /* For a path that acknowledges: */
    size_t outstanding;
    lb_time since;
    double bytes, time; /* of the sample that is being collected */
} lb_rate_estimator;

/* The median of the latest samples, which ignores a burst or a stall. Without any, 1 Gbit/s. */
double lb_rate_estimator_wire_time(const lb_rate_estimator *estimator);

typedef struct {
    double wire_time;   /* of TCP's latest flight of packets; 0 if it has none */
    lb_time round_trip; /* the shortest so far */
    bool idle;
} lb_tcp_reading;

/* For a path that TCP measures. */
void lb_rate_estimator_wrote(lb_rate_estimator *estimator, size_t bytes);
void lb_rate_estimator_read(lb_rate_estimator *estimator, lb_tcp_reading reading);

/* For a path that acknowledges: samples come from the time during which bytes were outstanding. */
void lb_rate_estimator_sent(lb_rate_estimator *estimator, size_t bytes, lb_time now);
void lb_rate_estimator_arrived(lb_rate_estimator *estimator, size_t bytes, lb_time now);
