#include "controller/api/explain_schedule.h"

#include "common/units.h"

json_t *lb_explain_schedule(const lb_scheduling *scheduling, lb_host_pair hosts, uint64_t size)
{
    if (!scheduling || !scheduling->notice.running.slices)
        return NULL;
    const lb_topology *topology = scheduling->circuits->topology;
    const lb_circuit_schedule *schedule = &scheduling->notice.running;
    uint64_t threshold = lb_schedule_threshold(topology, schedule);
    if (size < threshold)
        return json_sprintf("the message is below the schedule's threshold of %s",
                            lb_format_bytes(threshold).text);
    const lb_scheduled_circuit *first = schedule->circuits;
    const lb_scheduled_circuit *end = first + schedule->circuit_count;
    while (first < end && !lb_same_hosts((lb_host_pair){first->hosts[0], first->hosts[1]}, hosts))
        first++;
    if (first == end)
        return json_string("the schedule never joins the two hosts");
    uint32_t meetings = lb_scheduling_meetings(scheduling, hosts.a, hosts.b);
    if (!meetings)
        return json_string("an optical port of theirs has failed, or their slices are ending");
    return json_sprintf(
        "they meet for %s in each cycle of %s, first in slice %u%s",
        lb_format_duration(meetings * schedule->slice).text,
        lb_format_duration(lb_schedule_cycle(topology, schedule)).text, first->slice + 1,
        schedule->forwarding == LB_FORWARD_TWO_HOP ? "; other hosts pass frames on in spare time"
                                                   : "");
}
