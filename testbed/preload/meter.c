#include "testbed/preload/meter.h"

#include <sys/param.h>

#define ACKNOWLEDGEMENT 66                   /* bytes of a TCP frame without data */
#define LONGEST_BURST (100 * LB_MICROSECOND) /* of a shaper, beyond two frames */

static lb_time sending_time(long long rate, size_t bytes)
{
    return rate ? (lb_time)bytes * LB_SECOND / rate : 0;
}

void lb_meter_count(lb_meter *meter, size_t bytes, size_t longest_frame, lb_time arrived,
                    lb_time taken)
{
    long long rate = meter->rate;
    lb_time began = MAX(arrived - sending_time(rate, bytes), meter->link_free);
    meter->lost += MAX(MIN(meter->held, began) - meter->link_free, 0);
    lb_time frame = sending_time(rate, longest_frame);
    meter->link_free = MIN(began + sending_time(rate, bytes), arrived + 2 * frame + LONGEST_BURST);
    if (bytes > ACKNOWLEDGEMENT)
        meter->held = taken - frame; /* The next link's burst makes up for that much. */
}

lb_time lb_meter_lost(const lb_meter *meter)
{
    return meter->lost + MAX(meter->held - meter->link_free, 0);
}
