#include "testbed/compare/results.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/ledger.h"
#include "common/memory.h"
#include "common/suggest.h"
#include "testbed/files.h"
#include "testbed/links.h"

static const char *const networks[] = {"host", "uplink", "direct", "optical", "awg"};

static const json_t *variants_of(const json_t *results)
{
    return json_object_get(json_object_get(results, "experiment"), "variants");
}

json_t *lb_results_new(const json_t *experiment, double dilation)
{
    return json_pack("{si ss sO sf s[] s[]}", "format", LB_COMPARISON_FORMAT, "version", LB_VERSION,
                     "experiment", experiment, "dilation", dilation, "summary", "runs");
}

bool lb_results_are_sound(const json_t *results)
{
    const json_t *runs = json_object_get(results, "runs");
    bool sound = lb_json_integer(results, "format") == LB_COMPARISON_FORMAT &&
                 json_is_array(runs) && json_array_size(variants_of(results)) > 0 &&
                 lb_json_number(results, "dilation") >= 1;
    for (size_t i = 0; i < json_array_size(runs) && sound; i++)
        sound = json_is_number(json_object_get(json_array_get(runs, i), "value")) &&
                json_equal(
                    json_object_get(json_array_get(runs, i), "variant"),
                    json_object_get(
                        json_array_get(variants_of(results), lb_results_turn(results, i)), "name"));
    return sound;
}

size_t lb_results_turn(const json_t *results, size_t run)
{
    size_t count = json_array_size(variants_of(results));
    return run / count % 2 ? count - 1 - run % count : run % count;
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
    const json_t *jobs = json_object_get(report, "jobs");
    const json_t *event = NULL;
    size_t index = 0;
    json_array_foreach (json_object_get(report, "events"), index, event) {
        const char *fault = lb_json_text(event, "error");
        if (!*fault && json_is_number(json_object_get(event, "seconds")) &&
            lb_jobs_run_at(jobs, lb_json_number(event, "seconds")))
            continue;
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
    for (size_t i = 0; i < LB_COUNT(networks); i++)
        json_object_set_new(
            bytes, networks[i],
            json_integer(lb_links_bytes(json_object_get(report, "links"), networks[i])));
    return bytes;
}

static int compare_numbers(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static json_t *summarise_variant(const json_t *results, size_t variant)
{
    const json_t *runs = json_object_get(results, "runs");
    double *values = lb_calloc(json_array_size(runs), sizeof *values);
    size_t count = 0;
    size_t good = 0;
    for (size_t i = 0; i < json_array_size(runs); i++) {
        if (lb_results_turn(results, i) != variant)
            continue;
        values[count++] = lb_json_number(json_array_get(runs, i), "value");
        good += strcmp(lb_json_text(json_array_get(runs, i), "verdict"), "ok") == 0;
    }
    qsort(values, count, sizeof *values, compare_numbers);
    const json_t *self = json_array_get(variants_of(results), variant);
    json_t *row =
        count ? json_pack("{sO sI sI sf sf sf sO?}", "variant", json_object_get(self, "name"),
                          "runs", (json_int_t)count, "ok", (json_int_t)good, "median",
                          (values[(count - 1) / 2] + values[count / 2]) / 2, "min", values[0],
                          "max", values[count - 1], "published", json_object_get(self, "published"))
              : NULL;
    free(values);
    return row;
}

static void add_speed_up(const json_t *results, json_t *summary, size_t variant)
{
    const json_t *against =
        json_object_get(json_array_get(variants_of(results), variant), "against");
    const json_t *base = json_array_get(summary, 0);
    for (size_t i = 0; i < variant; i++)
        base = json_equal(json_object_get(json_array_get(summary, i), "variant"), against)
                   ? json_array_get(summary, i)
                   : base;
    json_t *row = json_array_get(summary, variant);
    double ratio = lb_json_number(base, "median") / lb_json_number(row, "median");
    bool higher =
        strcmp(lb_json_text(json_object_get(results, "experiment"), "better"), "higher") == 0;
    json_object_update_new(row, json_pack("{sO so?}", "against", json_object_get(base, "variant"),
                                          "speed_up", json_real(higher ? 1 / ratio : ratio)));
}

bool lb_results_add(json_t *results, const json_t *report, const char *output, lb_error *error)
{
    json_t *runs = json_object_get(results, "runs");
    size_t count = json_array_size(variants_of(results));
    const char *measure = lb_json_text(json_object_get(results, "experiment"), "measure");
    json_t *value = *measure ? measure_in(output, measure) : seconds_in(report);
    if (!json_is_number(value))
        return *measure ? lb_refuse(error,
                                    "the command printed no JSON object with a number at '%s'; "
                                    "correct the measure, or have it print one",
                                    LB_SHOWN(measure))
                        : lb_fail(error, "a job did not reach MPI_Finalize, and so has no time");
    json_t *fidelity = fidelity_in(report);
    json_array_append_new(
        runs,
        json_pack("{sO sI so so ss sO? so}", "variant",
                  json_object_get(json_array_get(variants_of(results),
                                                 lb_results_turn(results, json_array_size(runs))),
                                  "name"),
                  "repeat", (json_int_t)(json_array_size(runs) / count) + 1, "value", value,
                  "seconds", seconds_in(report), "verdict", lb_json_text(fidelity, "verdict"),
                  "reasons", json_object_get(fidelity, "reasons"), "bytes", bytes_in(report)));
    json_decref(fidelity);
    json_t *summary = json_array();
    for (size_t variant = 0; variant < MIN(count, json_array_size(runs)); variant++) {
        json_array_append_new(summary, summarise_variant(results, variant));
        add_speed_up(results, summary, variant);
    }
    return json_object_set_new(results, "summary", summary) == 0;
}

void lb_results_print(const json_t *results, FILE *out)
{
    const json_t *summary = json_object_get(results, "summary");
    const json_t *experiment = json_object_get(results, "experiment");
    size_t index = 0;
    const json_t *row = NULL;
    int width = (int)strlen("variant");
    json_array_foreach (summary, index, row)
        width = MAX(width, (int)strlen(LB_SHOWN_PATH(lb_json_text(row, "variant"))));
    if (*lb_json_text(experiment, "about"))
        fprintf(out, "%s\n", LB_SHOWN_PATH(lb_json_text(experiment, "about")));
    fprintf(out, "%s, at dilation %g\n%-*s  %10s  %-22s  %8s  %s\n",
            LB_SHOWN(lb_results_unit(results)), lb_json_number(results, "dilation"), width,
            "variant", "median", "spread", "speed-up", "verdicts");
    json_array_foreach (summary, index, row) {
        fprintf(
            out, "%-*s  %10.4g  %-22s  %8s  %lld of %lld ok", width,
            LB_SHOWN_PATH(lb_json_text(row, "variant")), lb_json_number(row, "median"),
            lb_path_of("%.4g to %.4g", lb_json_number(row, "min"), lb_json_number(row, "max")).text,
            json_is_number(json_object_get(row, "speed_up"))
                ? lb_path_of("%.2fx", lb_json_number(row, "speed_up")).text
                : "-",
            lb_json_integer(row, "ok"), lb_json_integer(row, "runs"));
        if (!json_equal(json_object_get(row, "against"),
                        json_object_get(json_array_get(summary, 0), "variant")))
            fprintf(out, "; against %s", LB_SHOWN(lb_json_text(row, "against")));
        if (*lb_json_text(row, "published"))
            fprintf(out, "; published: %s", LB_SHOWN_PATH(lb_json_text(row, "published")));
        putc('\n', out);
    }
}

/* A spreadsheet would take some beginnings for a formula. */
static void put_cell(FILE *out, const char *text)
{
    fputs(*text && strchr("=+-@\t\r", *text) ? "\"'" : "\"", out);
    for (; *text; text++)
        fprintf(out, *text == '"' ? "\"%c" : "%c", *text);
    fputs("\",", out);
}

void lb_results_csv(const json_t *results, FILE *out)
{
    size_t index = 0;
    const json_t *run = NULL;
    fputs("variant,measure,verdict,repeat,value,dilation", out);
    for (size_t i = 0; i < LB_COUNT(networks); i++)
        fprintf(out, ",%s_bytes", networks[i]);
    json_array_foreach (json_object_get(results, "runs"), index, run) {
        putc('\n', out);
        put_cell(out, lb_json_text(run, "variant"));
        put_cell(out, lb_results_unit(results));
        put_cell(out, lb_json_text(run, "verdict"));
        fprintf(out, "%lld,%.12g,%g", lb_json_integer(run, "repeat"), lb_json_number(run, "value"),
                lb_json_number(results, "dilation"));
        for (size_t i = 0; i < LB_COUNT(networks); i++)
            fprintf(out, ",%lld", lb_json_integer(json_object_get(run, "bytes"), networks[i]));
    }
    putc('\n', out);
}
