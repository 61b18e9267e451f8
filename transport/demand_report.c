#include "transport/demand_report.h"

#include <stdlib.h>

#include "common/memory.h"

void lb_demand_report_set_period(lb_demand_report *report, uint32_t ranks, lb_time period)
{
    report->period = period;
    if (!period || report->peers)
        return;
    report->ranks = ranks;
    report->peers = lb_calloc(ranks, sizeof *report->peers);
    report->step = lb_calloc(ranks, sizeof *report->step);
}

void lb_demand_report_clear(lb_demand_report *report)
{
    free(report->peers);
    free(report->step);
    free(report->bytes);
    *report = (lb_demand_report){0};
}

static void count(lb_demand_report *report, lb_demand_kind kind, uint32_t to, uint64_t bytes)
{
    if (!report->bytes)
        report->bytes = lb_calloc((size_t)LB_DEMAND_KINDS * report->ranks, sizeof(uint64_t));
    report->bytes[(size_t)kind * report->ranks + to] += bytes;
}

static lb_demand_kind kind_of(const lb_demand_peer *peer)
{
    return peer->is_apart ? LB_DEMAND_APART : LB_DEMAND_LARGE;
}

void lb_demand_report_end_step(lb_demand_report *report)
{
    report->has_crossed |= report->step_crosses;
    for (size_t i = 0; i < report->step_count; i++) {
        lb_demand_peer *peer = &report->peers[report->step[i]];
        peer->is_apart = report->has_crossed && !report->step_crosses;
        count(report, kind_of(peer), report->step[i], peer->in_step);
        peer->in_step = 0;
        peer->is_in_step = false;
    }
    report->step_count = 0;
    report->step_crosses = false;
}

/* A rank that only sends may never wait, so a step lasts a period at most. */
void lb_demand_report_add(lb_demand_report *report, lb_demand_part part, lb_time now)
{
    if (report->step_count > 0 && now >= report->step_began + report->period)
        lb_demand_report_end_step(report);
    lb_demand_peer *peer = &report->peers[part.to];
    if (part.is_large && part.begins && !peer->is_in_step) {
        report->step_began = report->step_count ? report->step_began : now;
        report->step[report->step_count++] = part.to;
        report->step_crosses |= part.crosses;
        peer->is_in_step = true;
    }
    if (part.is_large && peer->is_in_step)
        peer->in_step += part.bytes;
    else
        count(report, part.is_large ? kind_of(peer) : LB_DEMAND_SMALL, part.to, part.bytes);
}

uint64_t *lb_demand_report_take(lb_demand_report *report, lb_time now)
{
    uint64_t *bytes = now >= report->due_at ? report->bytes : NULL;
    if (bytes) {
        report->bytes = NULL;
        report->due_at = now + report->period;
    }
    return bytes;
}
