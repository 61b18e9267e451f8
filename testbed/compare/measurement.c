#include "testbed/compare/measurement.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "common/printable.h"
#include "testbed/compare/pattern.h"

#define SHOWN_REASON(text) lb_printable((text), (char[1024]){0}, 1024)

/* A path is keys and indices between dots, such as "totals.0.median_us". */
static const json_t *follow_path(const json_t *json, const char *path)
{
    char *copy = lb_strdup(path);
    for (char *rest = copy; rest;) {
        const char *key = strsep(&rest, ".");
        json = json_is_array(json) && !key[strspn(key, "0123456789")]
                   ? json_array_get(json, strtoul(key, NULL, 10))
                   : json_object_get(json, key);
    }
    free(copy);
    return json;
}

/* The number in the last JSON object that begins a line and has one at that path, or NAN. */
static double printed_number(const char *output, const char *path)
{
    double number = NAN;
    for (const char *at = output; at && *at; at = strstr(at + 1, "\n{")) {
        json_t *object = json_loads(at, JSON_DISABLE_EOF_CHECK | JSON_DECODE_INT_AS_REAL, NULL);
        const json_t *value = follow_path(object, path);
        if (json_is_number(value))
            number = json_number_value(value);
        json_decref(object);
    }
    return number;
}

/* A run whose jobs have not met their events is not the one that was asked for. */
static lb_fidelity fidelity_of(const lb_run_report *report)
{
    lb_fidelity fidelity = {.verdict = report->fidelity.verdict};
    for (size_t i = 0; i < report->fidelity.reasons.count; i++)
        lb_strv_add(&fidelity.reasons, "%s", SHOWN_REASON(report->fidelity.reasons.items[i]));
    for (size_t i = 0; i < report->event_count; i++) {
        const lb_reported_event *event = &report->events[i];
        if (event->error || isnan(event->seconds) ||
            !lb_job_list_runs_at(&report->jobs, event->seconds))
            lb_fidelity_lower(&fidelity, LB_VERDICT_UNCHECKED,
                              "the event %s has not happened in time: %s", event->what,
                              event->error ? event->error : "the jobs ended first");
    }
    return fidelity;
}

static lb_bytes_by_kind bytes_of(const lb_reported_links *links)
{
    return (lb_bytes_by_kind){.host = lb_reported_links_bytes(links, "host"),
                              .uplink = lb_reported_links_bytes(links, "uplink"),
                              .direct = lb_reported_links_bytes(links, "direct"),
                              .optical = lb_reported_links_bytes(links, "optical"),
                              .awg = lb_reported_links_bytes(links, "awg")};
}

static lb_greatest_part *greatest_part_of(const lb_job_list *jobs)
{
    json_t *sums = json_object();
    const char *greatest = NULL;
    double most = 0;
    double total = 0;
    for (const lb_logged_job *job = jobs->items; job < jobs->items + jobs->count; job++) {
        for (size_t i = 0; i < job->critical_path_count; i++) {
            const lb_path_part *part = &job->critical_path[i];
            const char *what = part->description ? part->description : part->name;
            double sum = json_real_value(json_object_get(sums, what)) + part->seconds;
            json_object_set_new(sums, what, json_real(sum));
            total += part->seconds;
            greatest = sum > most ? what : greatest;
            most = fmax(most, sum);
        }
    }
    json_decref(sums);
    if (!greatest)
        return NULL;
    lb_greatest_part *part = lb_malloc(sizeof *part);
    *part = (lb_greatest_part){lb_strdup(greatest), most / total};
    return part;
}

bool lb_measure_run(const lb_experiment_spec *experiment, const lb_run_report *report,
                    const char *output, lb_compared_run *run, lb_error *error)
{
    const char *measure = lb_experiment_measure(experiment);
    double seconds =
        report->jobs.count ? lb_job_list_seconds(&report->jobs) : lb_run_report_length(report);
    double value = measure ? printed_number(output, measure) : seconds;
    if (experiment->pattern && !lb_pattern_find(experiment->pattern, output, &value, error))
        value = NAN;
    if (isnan(value) && isnan(seconds))
        return lb_fail(error, "a job did not reach MPI_Finalize, and so has no result");
    if (isnan(value) && experiment->pattern)
        return false;
    if (isnan(value))
        return lb_bad_input(error,
                            "the command printed no JSON object with a number at '%s'; correct the "
                            "measure, or have it print one",
                            LB_SHOWN(measure));
    *run = (lb_compared_run){.value = value,
                             .seconds = seconds,
                             .fidelity = fidelity_of(report),
                             .bytes = bytes_of(&report->links),
                             .jobs = report->jobs.count,
                             .dilation = report->dilation,
                             .greatest_part = greatest_part_of(&report->jobs)};
    if (isnan(seconds))
        lb_compared_run_fail(run, "a job did not reach MPI_Finalize");
    return true;
}
