#include "testbed/compare/comparison.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/files.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/printable.h"
#include "common/process.h"
#include "testbed/compare/dependencies.h"
#include "testbed/compare/measurement.h"
#include "testbed/compare/runner.h"
#include "testbed/compare/summary.h"
#include "testbed/compare/table.h"
#include "testbed/compare/void_variants.h"
#include "testbed/figure/figure.h"
#include "testbed/report/output_file.h"

#define QUOTED_LINES 40

typedef struct {
    lb_results *results;
    lb_variant_runner *runners; /* by variant */
    size_t runner_count;
    lb_user user;
    lb_path json, csv, svg;
} comparison;

static bool make_runners(comparison *self, lb_error *error)
{
    const lb_experiment_spec *experiment = &self->results->experiment;
    self->runners = lb_calloc(experiment->variant_count, sizeof *self->runners);
    while (self->runner_count < experiment->variant_count) {
        const lb_variant *variant = &experiment->variants[self->runner_count];
        for (const lb_variant *earlier = experiment->variants; earlier < variant; earlier++)
            if (strcmp(earlier->name, variant->name) == 0)
                return lb_bad_input(error, "two variants are called '%s'; keep one",
                                    LB_SHOWN(variant->name));
        if (!lb_variant_runner_init(&self->runners[self->runner_count++], experiment, variant,
                                    error))
            return false;
    }
    return self->runner_count > 0 ||
           lb_bad_input(error, "the experiment has no variants; add some");
}

static double greatest_dilation(const comparison *self)
{
    double dilation = 1;
    for (size_t i = 0; i < self->runner_count; i++)
        dilation = MAX(dilation, self->runners[i].topology->dilation);
    return dilation;
}

static void copy_key(json_t *to, const json_t *from, const char *key)
{
    json_object_del(to, key);
    if (json_object_get(from, key))
        json_object_set(to, key, json_object_get(from, key));
}

/* The limits of time and of speed change no result, so the stored experiment takes the new ones. */
static bool is_same_experiment(json_t *stored, const json_t *experiment)
{
    copy_key(stored, experiment, "timeout");
    copy_key(stored, experiment, "dilation");
    copy_key(json_object_get(stored, "topology"), json_object_get(experiment, "topology"),
             "dilation");
    return json_equal(stored, experiment);
}

static bool reject_changed_setup(const comparison *self, lb_error *error)
{
    return lb_bad_input(
        error,
        "%s cannot be continued, for that could mix two set-ups: %s. It is left as "
        "it is; to measure afresh, give another --output or remove it and the CSV file",
        LB_SHOWN_PATH(self->json.text), error->text);
}

static bool adopt_results(comparison *self, json_t *stored, lb_error *error)
{
    const char *path = LB_SHOWN_PATH(self->json.text);
    if (!is_same_experiment(json_object_get(stored, "experiment"), self->results->experiment_json))
        return lb_bad_input(
            error,
            "%s holds something other than this experiment's results; remove it, or "
            "give another --output",
            path);
    lb_results_clear(self->results);
    if (!lb_results_decode(stored, self->results, error))
        return lb_bad_input(error, "%s is damaged: %s; remove it, or give another --output", path,
                            error->text);
    bool same = lb_user_borrow(self->user, error) &&
                (lb_dependencies_check(self->results, error) || reject_changed_setup(self, error));
    lb_user_return();
    return same;
}

static bool resume(comparison *self, lb_error *error)
{
    const char *path = self->json.text;
    if (!lb_input_begin(error))
        return false;
    json_t *stored = json_load_file(path, 0, NULL);
    bool readable =
        faccessat(AT_FDCWD, path, R_OK, AT_EACCESS) == 0 ||
        lb_bad_input(error, "cannot read %s; give another --output", LB_SHOWN_PATH(path));
    bool ok = lb_input_end(path, readable, error) && adopt_results(self, stored, error);
    json_decref(stored);
    return ok;
}

static bool begin(comparison *self, lb_error *error)
{
    if (!lb_user_calling(&self->user, error) ||
        !lb_output_check_path(LB_OUTPUT_RESULTS, self->json.text, self->user, error) ||
        !lb_output_check_path(LB_OUTPUT_RESULTS, self->csv.text, self->user, error))
        return false;
    if (access(self->json.text, F_OK) == 0)
        return resume(self, error);
    if (access(self->csv.text, F_OK) == 0)
        return lb_bad_input(error, "%s is in the way; remove it, or give another --output",
                            LB_SHOWN_PATH(self->csv.text));
    self->results->dependencies = lb_dependencies_new();
    return true;
}

static bool save(const comparison *self, lb_error *error)
{
    lb_summarise(self->results);
    json_t *json = lb_results_encode(self->results);
    bool saved = lb_output_save_json(json, LB_OUTPUT_RESULTS, self->json.text, self->user, error);
    json_decref(json);
    lb_draft draft;
    lb_error later;
    lb_table_csv(self->results, lb_draft_begin(&draft));
    if (!lb_draft_save(&draft, LB_OUTPUT_TABLE, self->csv.text, self->user, &later))
        saved = lb_fail_also(saved, error, &later);
    lb_figure_svg(lb_draft_begin(&draft), self->results);
    return lb_draft_save(&draft, LB_OUTPUT_PICTURE, self->svg.text, self->user, &later)
               ? saved
               : lb_fail_also(saved, error, &later);
}

/* The end of what the command wrote to standard error, fit to be shown. The verdict is cut off if
 * the report has it. A command that ran no job may have sent its errors to the standard output. */
static char *error_output(const lb_child_result *child, const lb_run_report *report)
{
    char *text = lb_strdup(child->errors ? child->errors : "");
    char *verdict = report ? strstr(text, "lambdabed: verdict: ") : NULL;
    if (verdict)
        *verdict = '\0';
    if (!*text && child->output && (!report || report->jobs.count == 0)) {
        free(text);
        text = lb_strdup(child->output);
    }
    lb_strv lines = {0};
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

static void log_reasons(const lb_strv *reasons, const char *prefix)
{
    for (size_t i = 0; i < reasons->count; i++)
        lb_log("  %s%s", prefix, LB_SHOWN_PATH(reasons->items[i]));
}

/* Enters the run in the results, which are not to be saved if this fails. */
static bool measure(comparison *self, size_t number, const lb_dependency_snapshot *snapshot,
                    lb_error *error)
{
    lb_results *results = self->results;
    lb_child_result child;
    lb_run_report report;
    lb_rank_setups ranks = {0};
    lb_compared_run run = {0};
    bool ran = lb_variant_runner_run(&self->runners[lb_results_variant_index(results, number)],
                                     &child, &report, error);
    char *errors = error_output(&child, ran ? &report : NULL);
    bool ok = ran && lb_rank_setups_decode(&report.jobs, &ranks, error) &&
              lb_measure_run(&results->experiment, &report, child.output, &run, error);
    if (ok) {
        run.errors = errors;
        run.void_reasons =
            lb_void_reasons_of_run(lb_results_variant(results, number), &report, &ranks);
        lb_results_put(results, number, run);
        ok = lb_user_borrow(self->user, error) &&
             (lb_dependencies_add(results, number, snapshot, &report, &ranks, error) ||
              reject_changed_setup(self, error));
        lb_user_return();
    } else {
        quote(errors);
        free(errors);
    }
    lb_rank_setups_clear(&ranks);
    lb_run_report_clear(&report);
    lb_child_clear(&child);
    return ok;
}

static bool run_one(comparison *self, size_t number, lb_error *error)
{
    const lb_results *results = self->results;
    const char *name = lb_results_variant(results, number)->name;
    size_t kept = results->run_count;
    size_t total = lb_results_planned(results);
    if (!lb_user_check_root(error) || !lb_user_borrow(self->user, error))
        return false;
    lb_dependency_snapshot snapshot = lb_dependency_snapshot_take(results, number);
    lb_user_return();
    lb_time began = lb_now();
    lb_log("run %zu of %zu: %s", number + 1, total, LB_SHOWN_PATH(name));
    bool measured = measure(self, number, &snapshot, error);
    lb_dependency_snapshot_clear(&snapshot);
    if (!measured) {
        if (kept > 0 && kept < total)
            lb_log("the comparison is unfinished, with %zu of %zu runs", kept, total);
        lb_error_set(error, error->bad_input, "variant '%s'%s: %s", LB_SHOWN(name),
                     kept ? " (the earlier runs are kept)" : "", error->text);
        return false;
    }
    const lb_compared_run *run = &results->runs[number];
    lb_log("  %.4g %s, %s, in %.0f s", run->value,
           LB_SHOWN(lb_experiment_unit(&results->experiment)),
           lb_verdict_names[run->fidelity.verdict], (double)(lb_now() - began) / LB_SECOND);
    log_reasons(&run->fidelity.reasons, "");
    if (!lb_compared_run_has_failed(run))
        log_reasons(&run->void_reasons, "void: ");
    return save(self, error);
}

/* This comes at the end, since only a later run may show that a run lacked jobs. */
static void show_failures(const lb_results *results)
{
    for (size_t i = 0; i < results->run_count; i++) {
        const lb_compared_run *run = &results->runs[i];
        if (!lb_compared_run_has_failed(run))
            continue;
        lb_log("variant '%s' failed in repeat %u:", LB_SHOWN(run->variant), run->repeat);
        log_reasons(&run->fidelity.reasons, "");
        quote(run->errors ? run->errors : "");
    }
}

static bool is_due(const lb_results *results, size_t number)
{
    return number >= results->run_count || lb_compared_run_has_failed(&results->runs[number]);
}

static bool run_all(comparison *self, uint32_t repeats, lb_error *error)
{
    lb_results *results = self->results;
    results->repeats = repeats;
    results->dilation = greatest_dilation(self);
    size_t total = lb_results_planned(results);
    size_t done = 0;
    for (size_t i = 0; i < total; i++)
        done += !is_due(results, i);
    if (done == total)
        lb_log("%s has all of these runs already; remove it and the CSV file to measure again",
               LB_SHOWN_PATH(self->json.text));
    else if (done > 0)
        lb_log("going on after the %zu runs in %s", done, LB_SHOWN_PATH(self->json.text));
    bool ok = results->run_count == 0 || save(self, error);
    for (size_t i = 0; i < total && ok; i++)
        ok = !is_due(results, i) || run_one(self, i, error);
    if (ok)
        show_failures(results);
    return ok;
}

bool lb_comparison_run(json_t *experiment, uint32_t repeats, const char *stem, lb_results *results,
                       lb_error *error)
{
    comparison self = {results, .json = lb_path_of("%s.json", stem),
                       .csv = lb_path_of("%s.csv", stem), .svg = lb_path_of("%s.svg", stem)};
    bool ok = lb_results_init(results, experiment, error) && make_runners(&self, error) &&
              begin(&self, error) && run_all(&self, repeats, error);
    for (size_t i = 0; i < self.runner_count; i++)
        lb_variant_runner_clear(&self.runners[i]);
    free(self.runners);
    return ok;
}
