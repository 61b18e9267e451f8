#include "clock/keeper/reno.h"

#include <math.h>
#include <sys/param.h>

#define MIN_SEGMENTS 2

double lb_reno_window(const lb_reno *reno)
{
    return reno->segment ? reno->window : INFINITY;
}

void lb_reno_lose(lb_reno *reno, uint32_t in_flight, uint32_t segment)
{
    double half = MAX(MIN(lb_reno_window(reno), in_flight) / 2, MIN_SEGMENTS * segment);
    *reno = (lb_reno){.window = half, .threshold = half, .segment = segment};
}

void lb_reno_time_out(lb_reno *reno, uint32_t in_flight, uint32_t segment)
{
    lb_reno_lose(reno, in_flight, segment);
    reno->window = MIN_SEGMENTS * segment;
}

void lb_reno_acknowledge(lb_reno *reno, uint32_t bytes)
{
    if (!reno->segment)
        return;
    double slow_start = MIN(bytes, MAX(reno->threshold - reno->window, 0));
    reno->window += slow_start;
    reno->window += (bytes - slow_start) * reno->segment / reno->window;
}
