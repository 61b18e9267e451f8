#include "testbed/compare/comparison.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/files.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/process.h"
#include "common/suggest.h"
#include "testbed/compare/dependencies.h"
#include "testbed/compare/results.h"
#include "testbed/compare/runner.h"
#include "testbed/compare/summary.h"
#include "testbed/compare/table.h"
#include "testbed/report/report_file.h"

#define QUOTED_LINES 40

typedef struct {
    const json_t *experiment, *variants;
    lb_setup *setups;
    size_t count; /* of those */
    lb_user user;
    lb_path json, csv;
    json_t *results;
} comparison;

static bool make_setups(comparison *self, lb_error *error)
{
    size_t count = json_array_size(self->variants);
    self->setups = lb_calloc(count, sizeof *self->setups);
    while (self->count < count) {
        const json_t *variant = json_array_get(self->variants, self->count);
        for (size_t i = 0; i < self->count; i++)
            if (json_equal(json_object_get(json_array_get(self->variants, i), "name"),
                           json_object_get(variant, "name")))
                return lb_bad_input(error, "two variants are called '%s'; keep one",
                                    LB_SHOWN(lb_json_text(variant, "name")));
        if (!lb_setup_make(self->experiment, variant, &self->setups[self->count++], error))
            return false;
    }
    return count > 0 || lb_bad_input(error, "the experiment has no variants; add some");
}

static double greatest_dilation(const comparison *self)
{
    double dilation = 1;
    for (size_t i = 0; i < self->count; i++)
        dilation = MAX(dilation, self->setups[i].topology->dilation);
    return dilation;
}

static void copy_key(json_t *to, const json_t *from, const char *key)
{
    json_object_del(to, key);
    if (json_object_get(from, key))
        json_object_set(to, key, json_object_get(from, key));
}

/* Its limits of time and of speed may differ, for they change no result. */
static bool takes_over(json_t *results, const json_t *experiment)
{
    json_t *stored = json_object_get(results, "experiment");
    copy_key(stored, experiment, "timeout");
    copy_key(stored, experiment, "dilation");
    copy_key(json_object_get(stored, "topology"), json_object_get(experiment, "topology"),
             "dilation");
    return lb_results_are_sound(results) && json_equal(stored, experiment);
}

static bool refuse_mix(const comparison *self, lb_error *error)
{
    return lb_bad_input(
        error,
        "%s cannot be continued, for that could mix two set-ups: %s. It is left as "
        "it is; to measure afresh, give another --output or remove it and the CSV file",
        LB_SHOWN_PATH(self->json.text), error->text);
}

static bool check_dependencies(const comparison *self, lb_error *error)
{
    bool same = lb_user_borrow(self->user, error) &&
                (lb_dependencies_check(self->results, error) || refuse_mix(self, error));
    lb_user_return();
    return same;
}

static bool begin(comparison *self, lb_error *error)
{
    if (!lb_user_calling(&self->user, error) ||
        !lb_report_check_path(LB_OUTPUT_RESULTS, self->json.text, self->user, error) ||
        !lb_report_check_path(LB_OUTPUT_RESULTS, self->csv.text, self->user, error))
        return false;
    if (access(self->json.text, F_OK) == 0) {
        if (!lb_input_begin(error))
            return false;
        self->results = json_load_file(self->json.text, 0, NULL);
        lb_bad_input(error, "cannot read %s; give another --output",
                     LB_SHOWN_PATH(self->json.text));
        if (!lb_input_end(self->json.text,
                          faccessat(AT_FDCWD, self->json.text, R_OK, AT_EACCESS) == 0, error))
            return false;
        return takes_over(self->results, self->experiment)
                   ? check_dependencies(self, error)
                   : lb_bad_input(
                         error,
                         "%s holds something other than this experiment's results; remove it, or "
                         "give another --output",
                         LB_SHOWN_PATH(self->json.text));
    }
    if (access(self->csv.text, F_OK) == 0)
        return lb_bad_input(error, "%s is in the way; remove it, or give another --output",
                            LB_SHOWN_PATH(self->csv.text));
    self->results = lb_results_new(self->experiment);
    json_object_set_new(self->results, "dependencies", lb_dependencies_new());
    return true;
}

static bool save(const comparison *self, lb_error *error)
{
    lb_draft draft;
    lb_summarise(self->results);
    json_dumpf(self->results, lb_draft_begin(&draft), JSON_INDENT(2) | JSON_REAL_PRECISION(12));
    putc('\n', draft.out);
    bool saved = lb_draft_save(&draft, LB_OUTPUT_RESULTS, self->json.text, self->user, error);
    lb_error later;
    lb_table_csv(self->results, lb_draft_begin(&draft));
    return lb_draft_save(&draft, LB_OUTPUT_TABLE, self->csv.text, self->user, &later)
               ? saved
               : lb_fail_also(saved, error, &later);
}

/* The end of what the command wrote to standard error, fit to be shown, without the verdict. A
 * command that ran no job may have sent its complaint to the standard output. */
static char *error_output(const lb_child_result *result, const json_t *report)
{
    char *text = lb_strdup(result->errors ? result->errors : "");
    char *verdict = report ? strstr(text, "lambdabed: verdict: ") : NULL;
    if (verdict)
        *verdict = '\0';
    if (!*text && result->output && json_array_size(json_object_get(report, "jobs")) == 0) {
        free(text);
        text = lb_strdup(result->output);
    }
    lb_strv lines = {0};
    lb_strv_add(&lines, "%s", "");
    for (char *rest = (char *)lb_last_lines(text, QUOTED_LINES); rest && *rest;)
        lb_strv_add(&lines, "%s\n", LB_SHOWN_PATH(strsep(&rest, "\n")));
    free(text);
    text = lb_strv_join(lines.items, "");
    lb_strv_clear(&lines);
    return text;
}

static void quote(const char *lines)
{
    for (const char *end = NULL; (end = strchr(lines, '\n')); lines = end + 1)
        lb_log("  | %.*s", (int)(end - lines), lines);
}

static void log_reasons(const json_t *reasons, const char *prefix)
{
    size_t index = 0;
    const json_t *reason = NULL;
    json_array_foreach (reasons, index, reason)
        if (json_is_string(reason))
            lb_log("  %s%s", prefix, LB_SHOWN_PATH(json_string_value(reason)));
}

static const json_t *run_at(const comparison *self, size_t number)
{
    return json_array_get(json_object_get(self->results, "runs"), number);
}

/* Enters the run in the results, which are not to be saved if this fails. */
static bool measure(comparison *self, size_t number, const json_t *snapshot, lb_error *error)
{
    lb_child_result result;
    json_t *report =
        lb_setup_run(&self->setups[lb_results_turn(self->results, number)], &result, error);
    char *errors = error_output(&result, report);
    bool done =
        report && lb_results_put(self->results, number, report, result.output, errors, error);
    if (!done)
        quote(errors);
    done = done && lb_user_borrow(self->user, error) &&
           (lb_dependencies_add(self->results, number, snapshot, report, error) ||
            refuse_mix(self, error));
    lb_user_return();
    free(errors);
    json_decref(report);
    lb_child_clear(&result);
    return done;
}

static bool run_one(comparison *self, size_t number, lb_error *error)
{
    const char *name = lb_json_text(
        json_array_get(self->variants, lb_results_turn(self->results, number)), "name");
    size_t kept = json_array_size(json_object_get(self->results, "runs"));
    size_t total = lb_results_planned(self->results);
    if (!lb_user_check_root(error) || !lb_user_borrow(self->user, error))
        return false;
    json_t *snapshot = lb_dependencies_snapshot(self->results, number);
    lb_user_return();
    lb_time began = lb_now();
    lb_log("run %zu of %zu: %s", number + 1, total, LB_SHOWN_PATH(name));
    bool measured = measure(self, number, snapshot, error);
    json_decref(snapshot);
    if (!measured) {
        if (kept > 0 && kept < total)
            lb_log("the comparison is unfinished, with %zu of %zu runs", kept, total);
        lb_error_set(error, error->bad_input, "variant '%s'%s: %s", LB_SHOWN(name),
                     kept ? " (the earlier runs are kept)" : "", error->text);
        return false;
    }
    const json_t *run = run_at(self, number);
    lb_log("  %.4g %s, %s, in %.0f s", lb_json_number(run, "value"),
           LB_SHOWN(lb_results_unit(self->results)), lb_json_text(run, "verdict"),
           (double)(lb_now() - began) / LB_SECOND);
    log_reasons(json_object_get(run, "reasons"), "");
    if (!lb_run_has_failed(run))
        log_reasons(json_object_get(run, "void"), "void: ");
    return save(self, error);
}

/* At the end, since a run may be found to lack jobs only by a later one. */
static void show_failures(const comparison *self)
{
    size_t index = 0;
    const json_t *run = NULL;
    json_array_foreach (json_object_get(self->results, "runs"), index, run) {
        if (!lb_run_has_failed(run))
            continue;
        lb_log("variant '%s' failed in repeat %lld:", LB_SHOWN(lb_json_text(run, "variant")),
               lb_json_integer(run, "repeat"));
        log_reasons(json_object_get(run, "reasons"), "");
        quote(lb_json_text(run, "errors"));
    }
}

static bool is_due(const comparison *self, size_t number)
{
    return !run_at(self, number) || lb_run_has_failed(run_at(self, number));
}

static bool run_all(comparison *self, uint32_t repeats, lb_error *error)
{
    json_object_set_new(self->results, "repeats", json_integer(repeats));
    json_object_set_new(self->results, "dilation", json_real(greatest_dilation(self)));
    size_t total = lb_results_planned(self->results);
    size_t done = 0;
    for (size_t i = 0; i < total; i++)
        done += !is_due(self, i);
    if (done == total)
        lb_log("%s has all of these runs already; remove it and the CSV file to measure again",
               LB_SHOWN_PATH(self->json.text));
    else if (done > 0)
        lb_log("going on after the %zu runs in %s", done, LB_SHOWN_PATH(self->json.text));
    bool ok = !run_at(self, 0) || save(self, error);
    for (size_t i = 0; i < total && ok; i++)
        ok = !is_due(self, i) || run_one(self, i, error);
    if (ok)
        show_failures(self);
    return ok;
}

json_t *lb_comparison_run(const json_t *experiment, uint32_t repeats, const char *stem,
                          lb_error *error)
{
    comparison self = {experiment, json_object_get(experiment, "variants"),
                       .json = lb_path_of("%s.json", stem), .csv = lb_path_of("%s.csv", stem)};
    bool done = make_setups(&self, error) && begin(&self, error) && run_all(&self, repeats, error);
    for (size_t i = 0; i < self.count; i++)
        lb_setup_clear(&self.setups[i]);
    free(self.setups);
    if (done)
        return self.results;
    json_decref(self.results);
    return NULL;
}
