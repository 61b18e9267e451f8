#include "testbed/init/restart.h"

#define FIRST_PAUSE (10 * LB_MILLISECOND)

void lb_restart_started(lb_restart *restart, lb_time now)
{
    restart->started = now;
}

lb_time lb_restart_died(lb_restart *restart, lb_time now)
{
    if (now - restart->started >= LB_RESTART_HEALTHY) {
        restart->early_deaths = 0;
        return now;
    }
    if (restart->early_deaths == LB_RESTART_ATTEMPTS)
        return LB_NEVER;
    return now + (FIRST_PAUSE << restart->early_deaths++);
}
