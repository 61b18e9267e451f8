/* Who ran where and when. */
#include <stdlib.h>
#include <sys/param.h>

#include "common/memory.h"
#include "testbed/pages/charts.h"
#include "testbed/pages/page.h"
#include "testbed/submit/scheduler_client.h"

#define LAST_JOBS 64

static const json_t *last_job(const json_t *jobs, size_t row)
{
    return json_array_get(jobs,
                          json_array_size(jobs) - MIN(json_array_size(jobs), LAST_JOBS) + row);
}

/* Adds the job's turns, in that row. */
static size_t add_turns(const json_t *report, const json_t *job, size_t row, lb_bar **spans,
                        size_t count)
{
    size_t index = 0;
    const json_t *turn = NULL;
    json_array_foreach (json_object_get(json_object_get(report, "schedule"), "turns"), index,
                        turn) {
        if (lb_json_integer(turn, "job") != lb_json_integer(job, "id"))
            continue;
        *spans = lb_grown(*spans, count, sizeof **spans);
        lb_bar *span = &(*spans)[count++];
        *span = (lb_bar){.row = row,
                         .low = MAX(lb_json_number(turn, "from"), 0),
                         .high = json_is_number(json_object_get(turn, "to"))
                                     ? lb_json_number(turn, "to")
                                     : lb_json_number(report, "seconds")};
        snprintf(span->label, sizeof span->label, "job %lld, %.40s", lb_json_integer(job, "id"),
                 lb_partition_name(job).text);
    }
    return count;
}

void lb_page_schedule(FILE *out, const json_t *report)
{
    const json_t *jobs = json_object_get(json_object_get(report, "schedule"), "jobs");
    lb_bar *spans = NULL;
    size_t count = 0;
    for (size_t i = 0; last_job(jobs, i); i++)
        count = add_turns(report, last_job(jobs, i), count ? spans[count - 1].row + 1 : 0, &spans,
                          count);
    if (count == 0)
        return;
    lb_page_figure_begin(out, "schedule", "Turns",
                    json_array_size(jobs) > LAST_JOBS
                        ? lb_path_of("Only the last %d jobs.", LAST_JOBS).text
                        : "When each submitted job had its partition.");
    lb_chart_spans(out, spans, count, lb_json_number(report, "seconds"));
    lb_page_figure_end(out);
    fputs("<ul>", out);
    const json_t *job = NULL;
    for (size_t i = 0; (job = last_job(jobs, i)); i++)
        lb_page_put(out, "li", "Submitted job %lld, of %lld ranks: %s", lb_json_integer(job, "id"),
                    lb_json_integer(job, "ranks"), lb_json_text(job, "command"));
    fputs("</ul>\n", out);
    free(spans);
}
