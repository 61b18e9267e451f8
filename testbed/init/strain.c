#include "testbed/init/strain.h"

#include <sys/param.h>

#define IDLE_LOAD 0.01     /* a daemon's housekeeping */
#define SATURATED_LOAD 0.9 /* from here on, some flow is waiting for it */
#define WAKING 2           /* a packet waits about as long again for the daemon to wake */
#define CHAIN 3            /* parts whose delays are taken to add up */

double lb_shaper_lag(lb_link_work work, double seconds)
{
    return MAX(MIN(work.queued, seconds) - work.sent, 0);
}

void lb_switch_add_link(lb_switch_work *work, double one_way, double other_way)
{
    work->link = MAX(work->link, one_way + other_way);
    work->direction = MAX(work->direction, MAX(one_way, other_way));
}

double lb_switch_lag(lb_switch_work work, double seconds)
{
    double exposed = WAKING * (work.busy - IDLE_LOAD * seconds) - MIN(work.link, seconds);
    double room = work.busy > SATURATED_LOAD * seconds ? seconds : seconds - work.direction;
    return MAX(MIN(exposed, room), 0);
}

void lb_delays_add(lb_delays *delays, double delay)
{
    delays->sum += delay;
    delays->most = MAX(delays->most, delay);
}

double lb_delays_effect(lb_delays delays)
{
    return MIN(delays.sum, CHAIN * delays.most);
}
