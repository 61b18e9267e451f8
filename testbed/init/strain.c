#include "testbed/init/strain.h"

#include <sys/param.h>

#define DEAREST_PACKET 50e-6 /* seconds; interrupts beyond this have other causes */
#define CHAIN 3              /* parts whose delays are taken to add up */

double lb_shaper_lag(lb_link_work work, double seconds)
{
    return MAX(MIN(work.queued, seconds) - work.frame - work.sent, 0);
}

double lb_kernel_lag(lb_kernel_work work)
{
    return MAX(MIN(work.interrupts, work.packets * DEAREST_PACKET) - work.sent, 0);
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
