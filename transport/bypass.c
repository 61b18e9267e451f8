#include "transport/bypass.h"

#include <math.h>
#include <sys/param.h>

#define GOLDEN_RATIO 1.6180339887
#define GROWTH 4 /* the longest stretch, as a multiple of all the plain sending before it */

bool lb_bypass_admits(const lb_bypass *bypass, size_t size, double wire_time)
{
    return wire_time > 0 && wire_time <= LB_BYPASS_MAX_WIRE_TIME &&
           (double)size * wire_time <= bypass->left;
}

void lb_bypass_passed(lb_bypass *bypass, size_t size, double wire_time)
{
    bypass->plain += (double)size * wire_time;
    bypass->left -= (double)size * wire_time;
}

void lb_bypass_packed(lb_bypass *bypass, size_t size, double wire_time, bool compressed)
{
    bypass->plain = compressed ? 0 : bypass->plain + (double)size * wire_time;
    /* Of a program's recurring messages, equal stretches might always end at the same one. */
    double part = 1 - fmod(bypass->looks++ * GOLDEN_RATIO, 1) / 2;
    bypass->left = part * MIN(GROWTH * bypass->plain, LB_BYPASS_MAX_STRETCH);
}
