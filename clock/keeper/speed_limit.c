#include "clock/keeper/speed_limit.h"

#include <sys/param.h>

#define MAX_CREDIT (5 * LB_MILLISECOND) /* real */

void lb_speed_limit_update(lb_speed_limit *limit, lb_time now, lb_real_time real, bool idle)
{
    limit->allowed += (lb_time)((double)lb_real_between(limit->real, real) / limit->dilation);
    limit->real = real;
    if (!idle)
        limit->allowed = MIN(limit->allowed, now + (lb_time)(MAX_CREDIT / limit->dilation));
}

lb_real_time lb_speed_limit_real_time(const lb_speed_limit *limit, lb_time emulated)
{
    double wait = (double)(emulated - limit->allowed) * limit->dilation;
    return emulated == LB_NEVER || wait > (double)(LB_NEVER / 2)
               ? LB_REAL_NEVER
               : lb_real_after(limit->real, (lb_time)wait + 1);
}
