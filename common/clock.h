/* Times and durations, in nanoseconds. A time is a reading of the monotonic clock. That gives
 * emulated time in a process that runs on a cluster's clock, and real time in any other. */
#pragma once

#include <stdint.h>
#include <time.h>

typedef int64_t lb_time;

#define LB_MICROSECOND ((lb_time)1000)
#define LB_MILLISECOND ((lb_time)1000000)
#define LB_SECOND ((lb_time)1000000000)
#define LB_NEVER INT64_MAX

lb_time lb_now(void);

/* A huge value is capped at about 146 years, so that the present can be added to it. */
static inline lb_time lb_time_of(const struct timespec *time)
{
    const time_t furthest = INT64_MAX / 2 / LB_SECOND;
    return (time->tv_sec < furthest ? time->tv_sec : furthest) * LB_SECOND + time->tv_nsec;
}

/* A negative time gives 0. */
static inline struct timespec lb_timespec_of(lb_time time)
{
    return time > 0 ? (struct timespec){time / LB_SECOND, time % LB_SECOND} : (struct timespec){0};
}

/* The timeout for poll() that ends no earlier than the deadline: -1 for LB_NEVER. */
int lb_poll_timeout(lb_time now, lb_time deadline);
