/* Keeps the clock from running faster than 1/N of real time. It is handed both, and does no I/O.
 *
 * A clock that has fallen behind does not catch up, beyond a few milliseconds that make up for
 * late wakings. The limit only ever delays events, so it changes no result. */
#pragma once

#include <stdbool.h>

#include "clock/real_time.h"

typedef struct {
    double dilation;
    lb_time allowed;   /* the emulated time that may be reached, */
    lb_real_time real; /* as of this real time */
} lb_speed_limit;

/* `idle` says that the clock has stood at `now` only for want of events, and so has kept up. */
void lb_speed_limit_update(lb_speed_limit *limit, lb_time now, lb_real_time real, bool idle);

/* The real time at which an emulated one will be allowed. */
lb_real_time lb_speed_limit_real_time(const lb_speed_limit *limit, lb_time emulated);
