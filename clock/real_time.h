/* An instant on the machine's own clock. Only the timekeeper and the clock library see both kinds
 * of time, so here an lb_time instant is always emulated, and the compiler keeps the two apart.
 * A duration is an lb_time on either clock. */
#pragma once

#include <stdbool.h>

#include "common/clock.h"

typedef struct {
    int64_t nanoseconds; /* of CLOCK_MONOTONIC; 0 where none has been set */
} lb_real_time;

#define LB_REAL_NEVER ((lb_real_time){LB_NEVER})

/* The timekeeper and the clock library each have their own. */
lb_real_time lb_real_now(void);

static inline bool lb_real_is_set(lb_real_time time)
{
    return time.nanoseconds != 0;
}

static inline lb_real_time lb_real_after(lb_real_time time, lb_time duration)
{
    return (lb_real_time){time.nanoseconds + duration};
}

/* Negative if `to` is the earlier. */
static inline lb_time lb_real_between(lb_real_time from, lb_real_time to)
{
    return to.nanoseconds - from.nanoseconds;
}

static inline lb_time lb_real_since(lb_real_time time)
{
    return lb_real_between(time, lb_real_now());
}

static inline bool lb_real_has_come(lb_real_time time, lb_real_time now)
{
    return now.nanoseconds >= time.nanoseconds;
}

static inline int lb_real_poll_timeout(lb_real_time deadline)
{
    return lb_poll_timeout(lb_real_now().nanoseconds, deadline.nanoseconds);
}
