#include "testbed/compare/comparison.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/log.h"
#include "common/memory.h"
#include "common/printable.h"
#include "common/process.h"
#include "testbed/compare/dependencies.h"
#include "testbed/compare/local_runs.h"
#include "testbed/compare/measurement.h"
#include "testbed/compare/results_files.h"
#include "testbed/compare/run_queue.h"
#include "testbed/compare/void_variants.h"

#define QUOTED_LINES 40

/* A run from its start until it enters the results. */
typedef struct {
    lb_dependency_snapshot snapshot;
    /* These are there once it has ended. */
    lb_run_report report;
    lb_rank_setups ranks;
    lb_compared_run run;
    bool is_measured, is_kept;
    lb_error error; /* why it is not both */
} pending_run;

typedef struct {
    const lb_comparison_request *request;
    lb_results *results;
    lb_results_files files;
    lb_variant_runner *runners; /* by variant */
    lb_run_queue queue;
    lb_local_runs *machine;
    pending_run **pending; /* by number */
} comparison;

static lb_run_folder folder_of(const comparison *self, size_t number)
{
    return (lb_run_folder){self->request->stem, number, self->files.user};
}

static void forget(comparison *self, size_t number)
{
    pending_run *pending = self->pending[number];
    lb_dependency_snapshot_clear(&pending->snapshot);
    lb_run_report_clear(&pending->report);
    lb_rank_setups_clear(&pending->ranks);
    lb_compared_run_clear(&pending->run);
    free(pending);
    self->pending[number] = NULL;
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

static void start(comparison *self, size_t number)
{
    const lb_results *results = self->results;
    pending_run *pending = self->pending[number] = lb_calloc(1, sizeof *pending);
    lb_run_folder folder = folder_of(self, number);
    lb_log("run %zu of %zu: %s", number + 1, self->queue.count,
           LB_SHOWN_PATH(lb_results_variant(results, number)->name));
    bool started = lb_user_borrow(self->files.user, &pending->error);
    if (started)
        pending->snapshot = lb_dependency_snapshot_take(results, number);
    lb_user_return();
    if (!started || !lb_run_folder_begin(folder, &pending->error) ||
        !lb_local_runs_start(self->machine,
                             &self->runners[lb_results_variant_index(results, number)], folder,
                             &pending->error))
        lb_run_queue_end(&self->queue, number, true, lb_now());
}

static bool decode_report(const char *text, lb_run_report *report, lb_error *error)
{
    json_t *json = json_loads(text, 0, NULL);
    bool decoded = lb_run_report_decode(json, report, error) ||
                   lb_fail(error, "in the run's report, %s", error->text);
    json_decref(json);
    return decoded;
}

static void measure(const comparison *self, const lb_ended_run *ended, bool succeeded)
{
    const lb_experiment_spec *experiment = &self->results->experiment;
    pending_run *pending = self->pending[ended->number];
    lb_compared_run *run = &pending->run;
    bool reported = succeeded && decode_report(ended->report, &pending->report, &pending->error);
    pending->is_measured =
        reported &&
        lb_rank_setups_decode(&pending->report.jobs, &pending->ranks, &pending->error) &&
        lb_measure_run(experiment, &pending->report, ended->child.output, run, &pending->error);
    run->errors = error_output(&ended->child, reported ? &pending->report : NULL);
    if (!pending->is_measured)
        return;
    run->void_reasons = lb_void_reasons_of_run(lb_results_variant(self->results, ended->number),
                                               &pending->report, &pending->ranks);
    run->report = lb_run_folder_name(folder_of(self, ended->number), LB_KEPT_REPORT);
    if (lb_experiment_is_traced(experiment))
        run->trace = lb_run_folder_name(folder_of(self, ended->number), LB_KEPT_TRACE);
}

static void await_run(comparison *self)
{
    lb_ended_run ended;
    lb_error error;
    bool succeeded = lb_local_runs_await(self->machine, &ended, &error);
    pending_run *pending = self->pending[ended.number];
    if (!succeeded)
        pending->error = error;
    measure(self, &ended, succeeded);
    pending->is_kept =
        lb_run_folder_fill(folder_of(self, ended.number), &ended.child, ended.report, &error);
    if (ended.lost_files)
        pending->is_kept = lb_fail_also(pending->is_kept, &error, &ended.loss);
    if (pending->is_measured && !pending->is_kept)
        pending->error = error;
    lb_run_queue_end(&self->queue, ended.number, !pending->is_measured || !pending->is_kept,
                     lb_now());
    lb_ended_run_clear(&ended);
}

static lb_text time_left_text(lb_time left)
{
    double seconds = ceil((double)left / LB_SECOND);
    if (left == 0)
        return (lb_text){""};
    if (seconds < 100)
        return lb_sprintf("; about %.0f s left", seconds);
    return seconds < 6000 ? lb_sprintf("; about %.0f min left", seconds / 60)
                          : lb_sprintf("; about %.1f h left", seconds / 3600);
}

static void log_result(const comparison *self, size_t number)
{
    const lb_compared_run *run = &self->results->runs[number];
    const lb_queued_run *queued = &self->queue.runs[number];
    lb_log("  %s%.4g %s, %s, in %.0f s%s",
           self->queue.width > 1 ? lb_sprintf("run %zu gave ", number + 1).text : "", run->value,
           LB_SHOWN(lb_experiment_unit(&self->results->experiment).text),
           lb_verdict_names[run->fidelity.verdict],
           (double)(queued->ended - queued->began) / LB_SECOND,
           time_left_text(lb_run_queue_time_left(&self->queue, lb_now())).text);
    log_reasons(&run->fidelity.reasons, "");
    if (!lb_compared_run_has_failed(run))
        log_reasons(&run->void_reasons, "void: ");
}

/* The results are not to be saved if this fails. */
static bool put_in_results(comparison *self, size_t number, lb_error *error)
{
    pending_run *pending = self->pending[number];
    lb_path draft = lb_run_folder_draft(folder_of(self, number));
    if (!pending->is_measured) {
        quote(pending->run.errors ? pending->run.errors : "");
        if (pending->run.errors)
            lb_log("what the run left is in %s", LB_SHOWN_PATH(draft.text));
        *error = pending->error;
        return false;
    }
    lb_results_put(self->results, number, pending->run);
    pending->run = (lb_compared_run){0};
    pending->snapshot.private_files = lb_format("%s/" LB_KEPT_FILES, draft.text);
    bool same = lb_user_borrow(self->files.user, error) &&
                (lb_dependencies_add(self->results, number, &pending->snapshot, &pending->report,
                                     &pending->ranks, error) ||
                 lb_results_files_reject_setup(&self->files, error));
    lb_user_return();
    return same;
}

/* A run whose folder is incomplete still counts, for it may have taken hours. */
static bool enter(comparison *self, size_t number, lb_error *error)
{
    const pending_run *pending = self->pending[number];
    size_t kept = self->results->run_count;
    if (!put_in_results(self, number, error)) {
        if (kept > 0 && kept < self->queue.count)
            lb_log("the comparison is unfinished, with %zu of %zu runs", kept, self->queue.count);
        lb_error_set(error, error->bad_input, "variant '%s'%s: %s",
                     LB_SHOWN(lb_results_variant(self->results, number)->name),
                     kept ? " (the earlier runs are kept)" : "", error->text);
        return false;
    }
    log_result(self, number);
    lb_error later;
    bool ok = pending->is_kept;
    *error = pending->error;
    if (!lb_run_folder_finish(folder_of(self, number), &later))
        ok = lb_fail_also(ok, error, &later);
    return lb_results_files_save(&self->files, self->results, &later)
               ? ok
               : lb_fail_also(ok, error, &later);
}

static bool work_off_queue(comparison *self, lb_error *error)
{
    for (size_t number = 0;;) {
        if (lb_run_queue_take(&self->queue, &number)) {
            bool entered = enter(self, number, error);
            forget(self, number);
            if (!entered)
                return false;
        } else if (lb_run_queue_start(&self->queue, lb_now(), &number)) {
            start(self, number);
        } else if (lb_run_queue_running(&self->queue) > 0) {
            await_run(self);
        } else {
            return true;
        }
    }
}

/* What a run does to the current folder follows from the request alone, and not from how many runs
 * or processors there happen to be. */
static bool make_due_runs(comparison *self, lb_error *error)
{
    if ((self->results->run_count == 0 &&
         !lb_run_folders_set_aside(self->request->stem, self->files.user, error)) ||
        !(self->machine = lb_local_runs_new(self->queue.width, self->request->width > 1, error)))
        return false;
    self->pending = lb_calloc(self->queue.count, sizeof(pending_run *));
    bool done = work_off_queue(self, error);
    lb_local_runs_free(self->machine);
    for (size_t number = 0; number < self->queue.count; number++) {
        if (self->pending[number]) {
            lb_run_folder_discard(folder_of(self, number));
            forget(self, number);
        }
    }
    free(self->pending);
    return done;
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

static size_t width_of(const lb_comparison_request *request)
{
    size_t capacity = lb_local_runs_capacity();
    if (request->width > capacity)
        lb_log("--jobs %u is lowered to %zu, the number of processors", request->width, capacity);
    return MIN(request->width, capacity);
}

static bool run_all(comparison *self, lb_error *error)
{
    lb_results *results = self->results;
    const char *path = LB_SHOWN_PATH(self->files.json.text);
    results->repeats = self->request->repeats;
    results->dilation = 1;
    for (size_t i = 0; i < results->experiment.variant_count; i++)
        results->dilation = MAX(results->dilation, self->runners[i].topology->dilation);
    self->queue = lb_run_queue_of(results, width_of(self->request));
    if (self->queue.due == 0)
        lb_log("%s has all of these runs already; remove it and the CSV file to measure again",
               path);
    else if (self->queue.due < self->queue.count)
        lb_log("going on after the %zu runs in %s", self->queue.count - self->queue.due, path);
    bool ok = (results->run_count == 0 || lb_results_files_save(&self->files, results, error)) &&
              (self->queue.due == 0 || make_due_runs(self, error));
    if (ok)
        show_failures(results);
    lb_run_queue_clear(&self->queue);
    return ok;
}

bool lb_comparison_run(const lb_comparison_request *request, lb_results *results, lb_error *error)
{
    comparison self = {.request = request, .results = results};
    if (!lb_results_init(results, request->experiment, error) ||
        !(self.runners = lb_variant_runners_new(&results->experiment, error)))
        return false;
    size_t count = results->experiment.variant_count;
    bool ok =
        lb_results_files_open(&self.files, request->stem, results, error) && run_all(&self, error);
    lb_variant_runners_free(self.runners, count);
    return ok;
}
