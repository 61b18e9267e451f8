#include "testbed/check/jobs.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/child.h"
#include "common/files.h"
#include "common/text.h"
#include "testbed/report/model.h"

#define QUOTED_LINES 12

typedef struct {
    const lb_job_expectation *expected;
    lb_suite *suite;
    lb_child_result result;
    lb_run_report report;
} finished_job;

static lb_text name_of(const finished_job *job, const char *what)
{
    return lb_sprintf("%.200s: %s", job->expected->name, what);
}

/* Without a report the status is that of `run` itself, and so never counts as the job's. */
static void check_status(const finished_job *job, bool has_report)
{
    bool holds = has_report && job->result.status == (int)job->expected->status;
    lb_suite_add(job->suite, lb_passed_if(holds), name_of(job, "exit status").text,
                 lb_sprintf("%u", job->expected->status).text, "%d%s%s", job->result.status,
                 holds ? "" : ", after\n",
                 holds ? "" : lb_last_lines(job->result.errors, QUOTED_LINES));
}

static void check_output(const finished_job *job)
{
    const char *output = job->result.output;
    for (size_t i = 0; i < job->expected->output.count; i++) {
        const char *text = job->expected->output.items[i];
        bool holds = strstr(output, text);
        const char *tail = *output ? lb_last_lines(output, QUOTED_LINES) : "no output";
        lb_suite_add(job->suite, lb_passed_if(holds),
                     name_of(job, lb_sprintf("output %zu", i + 1).text).text, text, "%s",
                     holds ? "it is there" : tail);
    }
}

static void check_bytes(const finished_job *job, const lb_bytes_expectation *expected)
{
    lb_text name = name_of(job, lb_sprintf("bytes on %s links", expected->link_kind).text);
    if (!job->report.links.items) {
        lb_suite_add(job->suite, LB_FAILED, name.text, "counters", "the report has none");
        return;
    }
    int64_t bytes = lb_reported_links_bytes(&job->report.links, expected->link_kind);
    lb_suite_compare(job->suite, name.text, expected->bytes, (double)bytes, lb_rounded_bytes);
}

static void check_verdict(const finished_job *job)
{
    const char *verdict = lb_verdict_names[job->report.fidelity.verdict];
    lb_strv lines = {0};
    lb_strv_add(&lines, "%s", verdict);
    lb_strv_extend(&lines, job->report.fidelity.reasons.items);
    char *seen = lb_strv_join(lines.items, "\n");
    lb_suite_add(job->suite, lb_passed_if(strcmp(job->expected->verdict, verdict) == 0),
                 name_of(job, "verdict").text, job->expected->verdict, "%s", seen);
    free(seen);
    lb_strv_clear(&lines);
}

/* An event that comes after the job has ended has not tested the job, and so fails. */
static void check_event(const finished_job *job, const lb_reported_event *event)
{
    lb_text name = name_of(job, event->what);
    lb_text expected = lb_sprintf("at %s, during the job", lb_rounded_time(event->at).text);
    if (event->error)
        lb_suite_add(job->suite, LB_FAILED, name.text, expected.text, "%s", event->error);
    else if (!isnan(event->seconds) && lb_job_list_runs_at(&job->report.jobs, event->seconds))
        lb_suite_add(job->suite, LB_PASSED, name.text, expected.text, "done at %s",
                     lb_rounded_time(event->seconds).text);
    else
        lb_suite_add(job->suite, LB_FAILED, name.text, expected.text, "%s",
                     job->report.jobs.count
                         ? "the job ended first; make it longer, or the event earlier"
                         : "no MPI job started");
}

static void check_report(finished_job *job, const json_t *report)
{
    lb_error error;
    if (!lb_run_report_decode(report, &job->report, &error)) {
        lb_suite_add(job->suite, LB_FAILED, name_of(job, "report").text, "a whole report", "%s",
                     error.text);
        return;
    }
    check_output(job);
    for (size_t i = 0; i < job->expected->bytes_count; i++)
        check_bytes(job, &job->expected->bytes[i]);
    if (job->expected->verdict)
        check_verdict(job);
    for (size_t i = 0; i < job->report.event_count; i++)
        check_event(job, &job->report.events[i]);
    lb_run_report_clear(&job->report);
}

static void check_job(const lb_strv *run, const lb_job_expectation *expected, lb_suite *suite)
{
    lb_error error;
    finished_job job = {.expected = expected, .suite = suite};
    json_t *report = NULL;
    lb_strv argv = {0};
    lb_strv_extend(&argv, run->items);
    lb_strv_add(&argv, "--timeout=%.9f", (double)expected->timeout / LB_SECOND);
    if (lb_child_report(&argv, expected->command.items, &job.result, &report, &error))
        check_status(&job, report);
    else
        lb_suite_add(suite, LB_FAILED, name_of(&job, "start").text, "a running job", "%s",
                     error.text);
    if (report)
        check_report(&job, report);
    json_decref(report);
    lb_child_clear(&job.result);
    lb_strv_clear(&argv);
}

void lb_check_jobs(const lb_topology *topology, const lb_strv *run, lb_suite *suite)
{
    const lb_expectations *expectations = topology->expectations;
    lb_suite_group(suite, "jobs");
    for (size_t i = 0; i < expectations->job_count; i++) {
        if (run)
            check_job(run, &expectations->jobs[i], suite);
        else
            lb_suite_add(suite, LB_SKIPPED, expectations->jobs[i].name, "",
                         "a job needs a fresh cluster; check the file");
    }
    if (expectations->job_count == 0 && topology->event_count > 0)
        lb_suite_add(suite, LB_SKIPPED, "events", "",
                     "they need a job; add an entry with 'run' to 'expect'");
}
