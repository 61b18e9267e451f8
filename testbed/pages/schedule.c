/* The part of a run's page that shows which submitted job ran where and when. */
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/memory.h"
#include "testbed/pages/charts.h"
#include "testbed/pages/page.h"

#define MAX_JOBS 64

static void set_label(lb_bar *span, const lb_reported_submission *job)
{
    const lb_strv *hosts = &job->partition;
    snprintf(span->label, sizeof span->label, "job %u, %.16s%s%.16s", job->id,
             hosts->count ? hosts->items[0] : "", hosts->count > 1 ? "-" : "",
             hosts->count > 1 ? hosts->items[hosts->count - 1] : "");
}

/* Appends the job's time slices in a new row, and returns the new count. */
static size_t add_slices(const lb_run_report *report, const lb_reported_submission *job,
                         lb_bar **spans, size_t count)
{
    size_t row = count ? (*spans)[count - 1].row + 1 : 0;
    for (size_t i = 0; i < report->schedule->slice_count; i++) {
        const lb_reported_time_slice *slice = &report->schedule->slices[i];
        if (slice->job != job->id)
            continue;
        *spans = lb_grown(*spans, count, sizeof **spans);
        lb_bar *span = &(*spans)[count++];
        *span = (lb_bar){.row = row,
                         .low = MAX(slice->from, 0),
                         .high = isnan(slice->to) ? lb_run_report_length(report) : slice->to};
        set_label(span, job);
    }
    return count;
}

void lb_page_schedule(FILE *out, const lb_run_report *report)
{
    const lb_reported_schedule *schedule = report->schedule;
    if (!schedule)
        return;
    size_t first = schedule->job_count - MIN(schedule->job_count, MAX_JOBS);
    lb_bar *spans = NULL;
    size_t count = 0;
    for (size_t i = first; i < schedule->job_count; i++)
        count = add_slices(report, &schedule->jobs[i], &spans, count);
    if (count > 0) {
        lb_page_put(out, "h2", "Time slices");
        if (first > 0)
            lb_page_figure_begin(out, "schedule", "Only the last %d jobs.", MAX_JOBS);
        else
            lb_page_figure_begin(out, "schedule", "When each submitted job had its partition.");
        lb_chart_spans(out, spans, count, lb_run_report_length(report));
        lb_page_figure_end(out);
        fputs("<ul>", out);
        for (size_t i = first; i < schedule->job_count; i++)
            lb_page_put(out, "li", "Submitted job %u, of %u ranks: %s", schedule->jobs[i].id,
                        schedule->jobs[i].ranks, schedule->jobs[i].command);
        fputs("</ul>\n", out);
    }
    free(spans);
}
