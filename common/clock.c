#include "common/clock.h"

#include <limits.h>
#include <time.h>

lb_time lb_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * LB_SECOND + now.tv_nsec;
}

int lb_poll_timeout(lb_time now, lb_time deadline)
{
    if (deadline == LB_NEVER)
        return -1;
    if (deadline <= now)
        return 0;
    lb_time milliseconds = (deadline - now - 1) / LB_MILLISECOND + 1;
    return milliseconds > INT_MAX ? INT_MAX : (int)milliseconds;
}
