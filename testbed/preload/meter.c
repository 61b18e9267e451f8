#include "testbed/preload/meter.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/param.h>

#include "topologies/wire.h"

enum {
    PROTOCOL_AT = 23, /* in a frame of IPv4 without options */
    TCP_FLAGS_AT = 47,
    TCP_STAMP_AT = 58,
};

static lb_time sending_time(long long rate, size_t bytes)
{
    return rate ? (lb_time)bytes * LB_SECOND / rate : 0;
}

/* Linux queues a bundle of full segments all at once, with one time stamp and PSH on the last. */
static bool has_successor(const lb_metered_frame *frame)
{
    return frame->size == frame->longest && frame->bytes[PROTOCOL_AT] == IPPROTO_TCP &&
           !(frame->bytes[TCP_FLAGS_AT] & TH_PUSH);
}

void lb_meter_count(lb_meter *meter, const lb_metered_frame *frame)
{
    long long rate = meter->rate;
    /* In these terms a burst comes early, so the link is idle only once its bucket is full. */
    lb_time began = MAX(frame->arrived, meter->link_free);
    lb_time idle = began - meter->link_free;
    lb_time kept = MAX(MIN(meter->held, began) - meter->link_free, 0);
    meter->switch_lag += kept;
    uint32_t stamp = 0;
    memcpy(&stamp, frame->bytes + TCP_STAMP_AT, sizeof stamp);
    if (meter->in_bundle && stamp == meter->bundle_stamp && meter->from_host && rate)
        meter->host_lag += idle - kept;
    meter->in_bundle = has_successor(frame);
    meter->bundle_stamp = stamp;
    meter->link_free = MIN(began + sending_time(rate, frame->size), frame->arrived + meter->burst);
    /* The next link's burst makes up for a full frame's time, however short this one is. */
    if (frame->size > LB_TCP_ACKNOWLEDGEMENT)
        meter->held =
            frame->taken - sending_time(rate, frame->longest - MIN(frame->size, frame->longest));
}

void lb_meter_offer(lb_meter *meter, size_t bytes, lb_time now)
{
    if (!meter->due || !meter->due_rate)
        meter->due_rate = meter->rate;
    meter->due = MAX(meter->due, now) + sending_time(meter->due_rate, bytes);
}

bool lb_meter_is_due(const lb_meter *meter, lb_time now)
{
    return meter->due && meter->due_rate && now > meter->due;
}

/* After a change of rate, nothing is known until the shaper has been empty. */
void lb_meter_saw(lb_meter *meter, bool empty, lb_time now)
{
    if (!empty && meter->due_rate == meter->rate)
        meter->own_lag += now - meter->due;
    meter->due = empty ? 0 : now;
}

lb_time lb_meter_switch_lag(const lb_meter *meter)
{
    return meter->switch_lag + MAX(meter->held - meter->link_free, 0);
}
