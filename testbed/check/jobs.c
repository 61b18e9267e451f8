/* The user's expectations about a job. Each gets a fresh cluster, as events leave one changed. */
#include <stdlib.h>
#include <string.h>

#include "common/abi/job_log.h"
#include "common/child.h"
#include "testbed/check/groups.h"
#include "testbed/report/links.h"

#define DEFAULT_TIMEOUT 600.0
#define QUOTED_LINES 12

typedef struct {
    const json_t *expectation;
    lb_suite *suite;
    lb_child_result result;
    json_t *report;
} job;

static lb_path name_of(const job *done, const char *what)
{
    return lb_path_of("%.200s: %s", lb_json_text(done->expectation, "name"), what);
}

static void check_status(const job *done)
{
    long long wanted = lb_json_integer(done->expectation, "status");
    bool holds = done->report && done->result.status == wanted;
    lb_suite_add(done->suite, lb_outcome_of(holds), name_of(done, "exit status").text,
                  lb_path_of("%lld", wanted).text, "%d%s%s", done->result.status,
                  holds ? "" : ", after\n",
                  holds ? "" : lb_last_lines(done->result.errors, QUOTED_LINES));
}

static void check_output(const job *done)
{
    const json_t *texts = json_object_get(done->expectation, "output");
    for (size_t i = 0; i < json_array_size(texts); i++) {
        const char *text = json_string_value(json_array_get(texts, i));
        bool holds = strstr(done->result.output, text);
        const char *ending =
            *done->result.output ? lb_last_lines(done->result.output, QUOTED_LINES) : "no output";
        lb_suite_add(done->suite, lb_outcome_of(holds),
                      name_of(done, lb_path_of("output %zu", i + 1).text).text, text, "%s",
                      holds ? "it is there" : ending);
    }
}

static void check_bytes(const job *done)
{
    const json_t *links = json_object_get(done->report, "links");
    const char *kind = NULL;
    const json_t *range = NULL;
    json_object_foreach (json_object_get(done->expectation, "bytes"), kind, range) {
        lb_path name = name_of(done, lb_path_of("bytes on %s links", kind).text);
        double bytes = (double)lb_links_bytes(links, kind);
        if (json_is_array(links))
            lb_suite_compare(done->suite, name.text, range, bytes, lb_rounded_bytes);
        else
            lb_suite_add(done->suite, LB_FAILED, name.text, "counters", "the report has none");
    }
}

static void check_verdict(const job *done)
{
    const char *wanted = lb_json_text(done->expectation, "verdict");
    const json_t *fidelity = json_object_get(done->report, "fidelity");
    lb_strv words = {0};
    lb_strv reasons = lb_strv_from_json(json_object_get(fidelity, "reasons"));
    lb_strv_add(&words, "%s", lb_json_text(fidelity, "verdict"));
    lb_strv_extend(&words, reasons.items);
    char *seen = lb_strv_join(words.items, "\n");
    if (*wanted)
        lb_suite_add(done->suite, lb_outcome_of(strcmp(wanted, words.items[0]) == 0),
                      name_of(done, "verdict").text, wanted, "%s", seen);
    free(seen);
    lb_strv_clear(&words);
    lb_strv_clear(&reasons);
}

/* A job that has ended before its faults has not been tested by them. */
static void check_events(const job *done)
{
    const json_t *jobs = json_object_get(done->report, "jobs");
    size_t index = 0;
    const json_t *event = NULL;
    json_array_foreach (json_object_get(done->report, "events"), index, event) {
        lb_path name = name_of(done, lb_json_text(event, "what"));
        lb_path expected =
            lb_path_of("at %s, during the job",
                       lb_rounded_time(json_number_value(json_object_get(event, "at"))).text);
        const json_t *when = json_object_get(event, "seconds");
        if (*lb_json_text(event, "error"))
            lb_suite_add(done->suite, LB_FAILED, name.text, expected.text, "%s",
                          lb_json_text(event, "error"));
        else if (json_is_number(when) && lb_jobs_run_at(jobs, json_number_value(when)))
            lb_suite_add(done->suite, LB_PASSED, name.text, expected.text, "done at %s",
                          lb_rounded_time(json_number_value(when)).text);
        else
            lb_suite_add(done->suite, LB_FAILED, name.text, expected.text, "%s",
                          json_array_size(jobs)
                              ? "the job ended first; make it longer, or the event earlier"
                              : "no MPI job started");
    }
}

static bool run_job(const lb_strv *run, job *done, lb_error *error)
{
    const json_t *timeout = json_object_get(done->expectation, "timeout");
    const json_t *command = json_object_get(done->expectation, "run");
    lb_strv words = {0};
    lb_strv_extend(&words, run->items);
    lb_strv_add(&words, "--timeout=%.9f", timeout ? json_number_value(timeout) : DEFAULT_TIMEOUT);
    lb_strv command_words = {0};
    for (size_t i = 0; i < json_array_size(command); i++)
        lb_strv_add(&command_words, "%s", json_string_value(json_array_get(command, i)));
    bool ran = lb_child_report(&words, command_words.items, &done->result, &done->report, error);
    lb_strv_clear(&command_words);
    lb_strv_clear(&words);
    return ran;
}

void lb_check_job(const lb_strv *run, const json_t *expectation, lb_suite *suite)
{
    lb_error error;
    job done = {.expectation = expectation, .suite = suite};
    if (run_job(run, &done, &error))
        check_status(&done);
    else
        lb_suite_add(suite, LB_FAILED, name_of(&done, "start").text, "a running job", "%s",
                      error.text);
    if (done.report) {
        check_output(&done);
        check_bytes(&done);
        check_verdict(&done);
        check_events(&done);
    }
    json_decref(done.report);
    lb_child_clear(&done.result);
}
