#include "testbed/compare/results.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/abi/job_log.h"
#include "common/files.h"
#include "common/memory.h"
#include "common/suggest.h"
#include "testbed/compare/void_variants.h"
#include "testbed/report/links.h"
#include "testbed/report/outcome.h"
#include "topologies/model/experiment.h"

const char *const lb_networks[] = {"host", "uplink", "direct", "optical", "awg"};

const json_t *lb_results_variants(const json_t *results)
{
    return json_object_get(json_object_get(results, "experiment"), "variants");
}

json_t *lb_results_new(const json_t *experiment)
{
    return json_pack("{si ss sO sf s[] s[]}", "format", LB_COMPARISON_FORMAT, "version", LB_VERSION,
                     "experiment", experiment, "dilation", 1.0, "summary", "runs");
}

bool lb_results_are_sound(const json_t *results)
{
    const json_t *runs = json_object_get(results, "runs");
    bool sound = lb_json_integer(results, "format") == LB_COMPARISON_FORMAT &&
                 json_is_array(runs) && json_array_size(lb_results_variants(results)) > 0 &&
                 lb_json_number(results, "dilation") >= 1;
    for (size_t i = 0; i < json_array_size(runs) && sound; i++)
        sound = json_is_number(json_object_get(json_array_get(runs, i), "value")) &&
                json_equal(json_object_get(json_array_get(runs, i), "variant"),
                           json_object_get(json_array_get(lb_results_variants(results),
                                                          lb_results_turn(results, i)),
                                           "name"));
    return sound;
}

size_t lb_results_turn(const json_t *results, size_t run)
{
    size_t count = json_array_size(lb_results_variants(results));
    return run / count % 2 ? count - 1 - run % count : run % count;
}

size_t lb_results_planned(const json_t *results)
{
    size_t count = json_array_size(lb_results_variants(results));
    size_t begun = (json_array_size(json_object_get(results, "runs")) + count - 1) / count;
    size_t asked = (size_t)MIN(MAX(lb_json_integer(results, "repeats"), 1), LB_MAX_REPEATS);
    return count * MAX(begun, asked);
}

bool lb_run_is_ok(const json_t *run)
{
    return strcmp(lb_json_text(run, "verdict"), "ok") == 0;
}

bool lb_run_has_failed(const json_t *run)
{
    return strcmp(lb_json_text(run, "verdict"), LB_VERDICT_FAILED) == 0;
}

const char *lb_results_unit(const json_t *results)
{
    const char *measure = lb_json_text(json_object_get(results, "experiment"), "measure");
    return *measure ? measure : "seconds";
}

/* The jobs' time, or the command's if it ran none; null if a job did not finish. */
static json_t *seconds_in(const json_t *report)
{
    const json_t *jobs = json_object_get(report, "jobs");
    double seconds =
        json_array_size(jobs) ? lb_jobs_seconds(jobs) : lb_json_number(report, "seconds");
    return seconds < 0 ? json_null() : json_real(seconds);
}

/* A run whose jobs have not met their events is not the one that was asked for. */
static json_t *fidelity_in(const json_t *report)
{
    json_t *fidelity = json_deep_copy(json_object_get(report, "fidelity"));
    lb_strv reasons = lb_strv_from_json(json_object_get(fidelity, "reasons"));
    json_object_set_new(fidelity, "reasons", json_array());
    for (size_t i = 0; i < reasons.count; i++)
        json_array_append_new(json_object_get(fidelity, "reasons"),
                              json_string(lb_printable(reasons.items[i], (char[1024]){0}, 1024)));
    lb_strv_clear(&reasons);
    const json_t *jobs = json_object_get(report, "jobs");
    const json_t *event = NULL;
    size_t index = 0;
    json_array_foreach (json_object_get(report, "events"), index, event) {
        const char *fault = lb_json_text(event, "error");
        if (!*fault && json_is_number(json_object_get(event, "seconds")) &&
            lb_jobs_run_at(jobs, lb_json_number(event, "seconds")))
            continue;
        if (!lb_run_has_failed(fidelity))
            json_object_set_new(fidelity, "verdict", json_string("unchecked"));
        json_array_append_new(json_object_get(fidelity, "reasons"),
                              json_sprintf("the event %s has not happened in time: %s",
                                           lb_json_text(event, "what"),
                                           *fault ? fault : "the jobs ended first"));
    }
    return fidelity;
}

/* In the last JSON object that begins a line and has it. */
static json_t *measure_in(const char *output, const char *path)
{
    json_t *number = NULL;
    for (const char *at = output; at; at = strstr(at + 1, "\n{")) {
        json_t *object = json_loads(at, JSON_DISABLE_EOF_CHECK | JSON_DECODE_INT_AS_REAL, NULL);
        json_t *part = object;
        char *copy = lb_strdup(path);
        for (char *rest = copy; rest;) {
            const char *key = strsep(&rest, ".");
            part = json_is_array(part) && !key[strspn(key, "0123456789")]
                       ? json_array_get(part, strtoul(key, NULL, 10))
                       : json_object_get(part, key);
        }
        if (json_is_number(part)) {
            json_decref(number);
            number = json_incref(part);
        }
        free(copy);
        json_decref(object);
        if (!*at)
            break;
    }
    return number;
}

static json_t *bytes_in(const json_t *report)
{
    json_t *bytes = json_object();
    for (size_t i = 0; i < LB_NETWORK_COUNT; i++)
        json_object_set_new(
            bytes, lb_networks[i],
            json_integer(lb_links_bytes(json_object_get(report, "links"), lb_networks[i])));
    return bytes;
}

static void mark_failed(json_t *run, const char *reason)
{
    if (lb_run_has_failed(run))
        return;
    json_object_set_new(run, "verdict", json_string(LB_VERDICT_FAILED));
    json_array_insert_new(json_object_get(run, "reasons"), 0, json_string(reason));
}

/* A shell hides the failure of any command but its last, and the job that is missing takes no time.
 * The run that has all its jobs may come later than the one that lacks some. */
static void mark_missing_jobs(json_t *results)
{
    const json_t *runs = json_object_get(results, "runs");
    long long most = 0;
    size_t index = 0;
    json_t *run = NULL;
    json_array_foreach (runs, index, run)
        most = MAX(most, lb_json_integer(run, "jobs"));
    json_array_foreach (runs, index, run) {
        const char *stated = lb_json_text(
            json_array_get(lb_results_variants(results), lb_results_turn(results, index)), "jobs");
        long long expected = *stated ? strtoll(stated, NULL, 10) : most;
        long long jobs = lb_json_integer(run, "jobs");
        if (jobs < expected)
            mark_failed(run,
                        lb_path_of("it ran %lld MPI job%s, where %s %lld%s", jobs,
                                   jobs == 1 ? "" : "s",
                                   *stated ? "its variant states" : "another run had", expected,
                                   *stated ? "" : "; if that is meant, give the variant 'jobs'")
                            .text);
    }
}

static json_t *value_in(const json_t *results, const json_t *report, const char *output,
                        lb_error *error)
{
    const char *measure = lb_json_text(json_object_get(results, "experiment"), "measure");
    json_t *value = *measure ? measure_in(output, measure) : seconds_in(report);
    if (json_is_number(value))
        return value;
    if (lb_jobs_seconds(json_object_get(report, "jobs")) < 0)
        lb_fail(error, "a job did not reach MPI_Finalize, and so has no result");
    else
        lb_bad_input(
            error,
            "the command printed no JSON object with a number at '%s'; correct the measure, "
            "or have it print one",
            LB_SHOWN(measure));
    return NULL;
}

bool lb_results_put(json_t *results, size_t number, const json_t *report, const char *output,
                    const char *errors, lb_error *error)
{
    json_t *runs = json_object_get(results, "runs");
    const json_t *variants = lb_results_variants(results);
    const json_t *variant = json_array_get(variants, lb_results_turn(results, number));
    json_t *value = value_in(results, report, output, error);
    if (!value)
        return false;
    json_t *fidelity = fidelity_in(report);
    json_t *run =
        json_pack("{sO sI so so ss sO so sI so ss}", "variant", json_object_get(variant, "name"),
                  "repeat", (json_int_t)(number / json_array_size(variants)) + 1, "value", value,
                  "seconds", seconds_in(report), "verdict", lb_json_text(fidelity, "verdict"),
                  "reasons", json_object_get(fidelity, "reasons"), "bytes", bytes_in(report),
                  "jobs", (json_int_t)json_array_size(json_object_get(report, "jobs")), "void",
                  lb_effect_check_run(variant, report), "errors", errors);
    json_decref(fidelity);
    json_object_set(run, "dilation", json_object_get(report, "dilation"));
    if (json_is_null(json_object_get(run, "seconds")))
        mark_failed(run, "a job did not reach MPI_Finalize");
    if (number < json_array_size(runs))
        json_array_set_new(runs, number, run);
    else
        json_array_append_new(runs, run);
    mark_missing_jobs(results);
    return true;
}
