#include "testbed/check/jobs.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/abi/job_log.h"
#include "common/child.h"
#include "common/files.h"

#define QUOTED_LINES 12

/* The part of a run's report that is used here. */
typedef struct {
    char *kind;
    uint64_t bytes;
} reported_link;

typedef struct {
    char *verdict;
    char **reasons;
    size_t reason_count;
} reported_fidelity;

typedef struct {
    char *what;
    double at;
    double seconds; /* when it had taken effect; NAN if it never began */
    char *error;    /* or NULL */
} reported_event;

typedef struct {
    reported_link *links; /* NULL if the counters could not be read */
    size_t link_count;
    reported_fidelity fidelity;
    reported_event *events;
    size_t event_count;
    json_t *jobs;
} run_report;

static const lb_record_type link_type =
    LB_RECORD_TYPE(reported_link, LB_FIELD(reported_link, kind), LB_FIELD(reported_link, bytes));
static const lb_record_type fidelity_type =
    LB_RECORD_TYPE(reported_fidelity, LB_FIELD(reported_fidelity, verdict),
                   LB_LIST_FIELD(reported_fidelity, reasons, reason_count, .is_bytes = true));
static const lb_record_type event_type =
    LB_RECORD_TYPE(reported_event, LB_FIELD(reported_event, what), LB_FIELD(reported_event, at),
                   LB_FIELD(reported_event, seconds, .nullable = true),
                   LB_FIELD(reported_event, error, .nullable = true, .is_bytes = true));
static const lb_record_type report_type = LB_RECORD_TYPE(
    run_report, LB_LIST_FIELD(run_report, links, link_count, .type = &link_type, .nullable = true),
    LB_FIELD(run_report, fidelity, .type = &fidelity_type),
    LB_LIST_FIELD(run_report, events, event_count, .type = &event_type),
    LB_FIELD(run_report, jobs, .nullable = true));

typedef struct {
    const lb_job_expectation *expected;
    lb_suite *suite;
    lb_child_result result;
    run_report report;
} finished_job;

static lb_path name_of(const finished_job *job, const char *what)
{
    return lb_path_of("%.200s: %s", job->expected->name, what);
}

/* Without a report the status is that of `run` itself, and so never counts as the job's. */
static void check_status(const finished_job *job, bool has_report)
{
    bool holds = has_report && job->result.status == (int)job->expected->status;
    lb_suite_add(job->suite, lb_passed_if(holds), name_of(job, "exit status").text,
                 lb_path_of("%u", job->expected->status).text, "%d%s%s", job->result.status,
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
                     name_of(job, lb_path_of("output %zu", i + 1).text).text, text, "%s",
                     holds ? "it is there" : tail);
    }
}

static void check_bytes(const finished_job *job, const lb_bytes_expectation *expected)
{
    lb_path name = name_of(job, lb_path_of("bytes on %s links", expected->link_kind).text);
    if (!job->report.links) {
        lb_suite_add(job->suite, LB_FAILED, name.text, "counters", "the report has none");
        return;
    }
    uint64_t bytes = 0;
    for (size_t i = 0; i < job->report.link_count; i++)
        if (strcmp(job->report.links[i].kind, expected->link_kind) == 0)
            bytes += job->report.links[i].bytes;
    lb_suite_compare(job->suite, name.text, expected->bytes, (double)bytes, lb_rounded_bytes);
}

static void check_verdict(const finished_job *job)
{
    const reported_fidelity *fidelity = &job->report.fidelity;
    lb_strv lines = {0};
    lb_strv_add(&lines, "%s", fidelity->verdict);
    for (size_t i = 0; i < fidelity->reason_count; i++)
        lb_strv_add(&lines, "%s", fidelity->reasons[i]);
    char *seen = lb_strv_join(lines.items, "\n");
    lb_suite_add(job->suite, lb_passed_if(strcmp(job->expected->verdict, fidelity->verdict) == 0),
                 name_of(job, "verdict").text, job->expected->verdict, "%s", seen);
    free(seen);
    lb_strv_clear(&lines);
}

/* An event that comes after the job has ended has not tested the job, and so fails. */
static void check_event(const finished_job *job, const reported_event *event)
{
    lb_path name = name_of(job, event->what);
    lb_path expected = lb_path_of("at %s, during the job", lb_rounded_time(event->at).text);
    if (event->error)
        lb_suite_add(job->suite, LB_FAILED, name.text, expected.text, "%s", event->error);
    else if (!isnan(event->seconds) && lb_jobs_run_at(job->report.jobs, event->seconds))
        lb_suite_add(job->suite, LB_PASSED, name.text, expected.text, "done at %s",
                     lb_rounded_time(event->seconds).text);
    else
        lb_suite_add(job->suite, LB_FAILED, name.text, expected.text, "%s",
                     json_array_size(job->report.jobs)
                         ? "the job ended first; make it longer, or the event earlier"
                         : "no MPI job started");
}

static void check_report(finished_job *job, const json_t *report)
{
    lb_error error;
    if (!lb_record_decode(&report_type, report, &job->report, &error)) {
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
    lb_record_clear(&report_type, &job->report);
}

static void check_job(const lb_strv *run, const lb_job_expectation *expected, lb_suite *suite)
{
    lb_error error;
    finished_job job = {.expected = expected, .suite = suite};
    json_t *report = NULL;
    lb_strv words = {0};
    lb_strv_extend(&words, run->items);
    lb_strv_add(&words, "--timeout=%.9f", (double)expected->timeout / LB_SECOND);
    if (lb_child_report(&words, expected->command.items, &job.result, &report, &error))
        check_status(&job, report);
    else
        lb_suite_add(suite, LB_FAILED, name_of(&job, "start").text, "a running job", "%s",
                     error.text);
    if (report)
        check_report(&job, report);
    json_decref(report);
    lb_child_clear(&job.result);
    lb_strv_clear(&words);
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
