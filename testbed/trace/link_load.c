#include "testbed/trace/link_load.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/memory.h"

lb_link_loads lb_link_loads_new(size_t directed_link_count, size_t max_spans)
{
    return (lb_link_loads){.by_directed_link = lb_calloc(directed_link_count, sizeof(lb_link_load)),
                           .directed_link_count = directed_link_count,
                           .max_spans = MAX(max_spans, directed_link_count)};
}

void lb_link_loads_clear(lb_link_loads *loads)
{
    for (size_t i = 0; i < loads->directed_link_count; i++)
        free(loads->by_directed_link[i].spans);
    free(loads->by_directed_link);
}

static void append(lb_link_loads *loads, lb_link_load *load, lb_busy_span span)
{
    lb_busy_span *last = load->count ? &load->spans[load->count - 1] : NULL;
    span.begin = last ? MAX(span.begin, last->end) : span.begin;
    if (span.end <= span.begin)
        return;
    span.busy = MIN(span.busy, span.end - span.begin);
    if (last && loads->interval && last->begin / loads->interval == span.begin / loads->interval) {
        *last = (lb_busy_span){last->begin, span.end, last->busy + span.busy,
                               MAX(last->queue, span.queue)};
        return;
    }
    load->spans = lb_grown(load->spans, load->count, sizeof *load->spans);
    load->spans[load->count++] = span;
    loads->span_count++;
}

static void coarsen(lb_link_loads *loads)
{
    loads->interval = MAX(2 * loads->interval, LB_MICROSECOND);
    loads->span_count = 0;
    for (size_t i = 0; i < loads->directed_link_count; i++) {
        lb_link_load finer = loads->by_directed_link[i];
        loads->by_directed_link[i] = (lb_link_load){0};
        for (size_t k = 0; k < finer.count; k++)
            append(loads, &loads->by_directed_link[i], finer.spans[k]);
        free(finer.spans);
    }
}

void lb_link_loads_add(lb_link_loads *loads, uint32_t directed_link, lb_busy_span span)
{
    append(loads, &loads->by_directed_link[directed_link], span);
    while (loads->span_count > loads->max_spans)
        coarsen(loads);
}

bool lb_link_load_pauses_after(const lb_link_load *load, size_t span)
{
    return span + 1 == load->count || load->spans[span + 1].begin > load->spans[span].end + 1;
}

unsigned lb_busy_span_thousandths(const lb_busy_span *span)
{
    return (unsigned)lround(1000 * (double)span->busy / (double)(span->end - span->begin));
}
