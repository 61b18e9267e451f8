#include "testbed/report/verdict.h"

#include "common/files.h"
#include "common/strv.h"

#define STRAY_PACKETS 3 /* on their way while the counters were read */

static void add_reason(json_t *reasons, lb_path reason)
{
    json_array_append_new(reasons, lb_bytes_to_json(reason.text));
}

json_t *lb_verdict(const lb_evidence *before, const lb_evidence *after)
{
    json_t *reasons = json_array();
    long long management = after->management_packets - before->management_packets;
    long long escapes = after->escapes - before->escapes;
    long long timeouts = after->real_timeouts - before->real_timeouts;
    long long drops = after->emulator_drops - before->emulator_drops;
    if (management > STRAY_PACKETS)
        add_reason(reasons, lb_path_of("%lld packets went between hosts over the management "
                                       "network, which is not emulated; keep to 10.0.0.0/16",
                                       management));
    if (escapes > 0)
        add_reason(reasons,
                   lb_path_of("something ran outside the clock%s: %s",
                              escapes > 1 ? ", and this was the last" : "", after->last_escape));
    if (timeouts > 0)
        add_reason(reasons, lb_path_of("the kernel's TCP sent %lld segments again by real time, as "
                                       "it does when the clock stands still for two minutes",
                                       timeouts));
    if (after->memory_shortages > before->memory_shortages)
        add_reason(reasons, lb_path_of("the machine ran short of memory for TCP, which slowed "
                                       "connections down; raise net.ipv4.tcp_mem"));
    if (drops > 0)
        add_reason(reasons, lb_path_of("the emulator dropped %lld packets that no link was meant "
                                       "to; logs/timekeeper.log may say why",
                                       drops));
    return json_pack("{ss so}", "verdict", json_array_size(reasons) ? "degraded" : "ok", "reasons",
                     reasons);
}
