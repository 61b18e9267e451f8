#include "testbed/report/verdict.h"

#include <stdlib.h>
#include <string.h>

#include "common/memory.h"

#define MAX_STRAY_PACKETS 3 /* in flight while the counters were read */

const char *const lb_verdict_names[] = {
    [LB_VERDICT_OK] = "ok",
    [LB_VERDICT_DEGRADED] = "degraded",
    [LB_VERDICT_UNCHECKED] = "unchecked",
    [LB_VERDICT_FAILED] = "failed",
    NULL,
};

// clang-format off
const lb_record_type lb_fidelity_type = LB_RECORD_TYPE(lb_fidelity,
    LB_FIELD(lb_fidelity, verdict, .names = lb_verdict_names),
    LB_LIST_FIELD(lb_fidelity, reasons.items, reasons.count, .key = "reasons", .is_bytes = true));
// clang-format on

LB_PRINTF(2, 0) static void add_once(lb_strv *reasons, const char *format, va_list arguments)
{
    char *reason = lb_vformat(format, arguments);
    bool known = false;
    for (size_t i = 0; i < reasons->count && !known; i++)
        known = strcmp(reasons->items[i], reason) == 0;
    if (!known)
        lb_strv_add(reasons, "%s", reason);
    free(reason);
}

void lb_reasons_add(lb_strv *reasons, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_once(reasons, format, arguments);
    va_end(arguments);
}

void lb_fidelity_lower(lb_fidelity *fidelity, lb_verdict verdict, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_once(&fidelity->reasons, format, arguments);
    va_end(arguments);
    if (verdict > fidelity->verdict)
        fidelity->verdict = verdict;
}

void lb_evidence_judge(const lb_evidence *before, const lb_evidence *after, lb_fidelity *fidelity)
{
    long long management = after->management_packets - before->management_packets;
    long long escapes = after->escapes - before->escapes;
    long long timeouts = after->real_timeouts - before->real_timeouts;
    long long drops = after->emulator_drops - before->emulator_drops;
    if (management > MAX_STRAY_PACKETS)
        lb_fidelity_lower(fidelity, LB_VERDICT_DEGRADED,
                          "%lld packets went between hosts over the management network, which is "
                          "not emulated; keep to 10.0.0.0/16",
                          management);
    if (escapes > 0)
        lb_fidelity_lower(fidelity, LB_VERDICT_DEGRADED, "something ran outside the clock%s: %s",
                          escapes > 1 ? ", and this was the last" : "", after->last_escape);
    if (timeouts > 0)
        lb_fidelity_lower(fidelity, LB_VERDICT_DEGRADED,
                          "the kernel's TCP sent %lld segments again by real time, as it does when "
                          "the clock stands still for two minutes",
                          timeouts);
    if (after->memory_shortages > before->memory_shortages)
        lb_fidelity_lower(fidelity, LB_VERDICT_DEGRADED,
                          "the machine ran short of memory for TCP, which slowed connections down; "
                          "raise net.ipv4.tcp_mem");
    if (drops > 0)
        lb_fidelity_lower(fidelity, LB_VERDICT_DEGRADED,
                          "the emulator dropped %lld packets that no link was meant to; "
                          "logs/timekeeper.log may say why",
                          drops);
}
