#include "testbed/compare/comparison.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/utsname.h>

#include "common/log.h"
#include "common/memory.h"
#include "common/printable.h"
#include "common/process.h"
#include "testbed/compare/pending_run.h"
#include "testbed/compare/rounds.h"
#include "testbed/compare/run_queue.h"
#include "testbed/compare/slurm_runs.h"

typedef struct {
    const lb_comparison_request *request;
    lb_results *results;
    lb_results_files files;
    lb_variant_runner *runners; /* by variant */
    lb_run_queue queue;
    struct utsname here;
    lb_local_runs *machine;
    lb_pending_run **pending; /* by number */
} comparison;

static lb_run_folder folder_of(const comparison *self, size_t number)
{
    return (lb_run_folder){self->request->stem, number, self->files.user};
}

static void forget(comparison *self, size_t number)
{
    lb_pending_run_free(self->pending[number]);
    self->pending[number] = NULL;
}

static void log_reasons(const lb_strv *reasons, const char *prefix)
{
    for (size_t i = 0; i < reasons->count; i++)
        lb_log("  %s%s", prefix, LB_SHOWN_PATH(reasons->items[i]));
}

static bool add_pending(comparison *self, size_t number, const char *node)
{
    lb_pending_run *pending = self->pending[number] = lb_calloc(1, sizeof *pending);
    pending->folder = folder_of(self, number);
    lb_log("run %zu of %zu%s%s: %s", number + 1, self->queue.count, node ? ", on " : "",
           node ? LB_SHOWN(node) : "",
           LB_SHOWN_PATH(lb_results_variant(self->results, number)->name));
    bool added = lb_user_borrow(self->files.user, &pending->error);
    if (added)
        pending->snapshot = lb_dependency_snapshot_take(self->results, number);
    lb_user_return();
    return added;
}

static void start(comparison *self, size_t number)
{
    const lb_results *results = self->results;
    bool added = add_pending(self, number, NULL);
    lb_pending_run *pending = self->pending[number];
    lb_run_folder folder = pending->folder;
    if (!added || !lb_run_folder_begin(folder, &pending->error) ||
        !lb_local_runs_start(self->machine,
                             &self->runners[lb_results_variant_index(results, number)], folder,
                             &pending->error))
        lb_run_queue_end(&self->queue, number, true, lb_now());
}

static void await_run(comparison *self)
{
    lb_ended_run ended;
    lb_error error;
    bool succeeded = lb_local_runs_await(self->machine, &ended, &error);
    lb_pending_run *pending = self->pending[ended.number];
    if (!succeeded)
        pending->error = error;
    lb_pending_run_measure(pending, self->results, &ended, succeeded, self->here.nodename);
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

/* How long Slurm keeps a task waiting cannot be foreseen. */
static void log_result(const comparison *self, size_t number, lb_time lasted)
{
    const lb_compared_run *run = lb_results_run(self->results, number);
    lb_time left = self->request->on_slurm ? 0 : lb_run_queue_time_left(&self->queue, lb_now());
    lb_log("  %s%.4g %s, %s, in %.0f s%s",
           self->queue.width > 1 ? lb_sprintf("run %zu gave ", number + 1).text : "", run->value,
           LB_SHOWN(lb_experiment_unit(&self->results->experiment).text),
           lb_verdict_names[run->fidelity.verdict], (double)lasted / LB_SECOND,
           time_left_text(left).text);
    log_reasons(&run->fidelity.reasons, "");
    if (!lb_compared_run_has_failed(run))
        log_reasons(&run->void_reasons, "void: ");
}

/* A run whose folder is incomplete still counts, for it may have taken hours. */
static bool enter(comparison *self, size_t number, lb_time lasted, lb_error *error)
{
    lb_pending_run *pending = self->pending[number];
    size_t kept = self->results->run_count;
    if (!lb_pending_run_put(pending, self->results, &self->files, error)) {
        if (kept > 0 && kept < self->queue.count)
            lb_log("the comparison is unfinished, with %zu of %zu runs", kept, self->queue.count);
        lb_error_set(error, error->bad_input, "variant '%s'%s: %s",
                     LB_SHOWN(lb_results_variant(self->results, number)->name),
                     kept ? " (the earlier runs are kept)" : "", error->text);
        return false;
    }
    log_result(self, number, lasted);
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
            const lb_queued_run *queued = &self->queue.runs[number];
            bool entered = enter(self, number, queued->ended - queued->began, error);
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
static bool work_here(comparison *self, lb_error *error)
{
    if (!(self->machine = lb_local_runs_new(self->queue.width, self->request->width > 1, error)))
        return false;
    bool done = work_off_queue(self, error);
    lb_local_runs_free(self->machine);
    return done;
}

static const lb_pending_run *receive(comparison *self, const lb_run_outcome *outcome)
{
    bool added = add_pending(self, outcome->number, outcome->node);
    lb_pending_run *pending = self->pending[outcome->number];
    pending->snapshot.taken = outcome->began;
    pending->snapshot.seen = json_incref(outcome->digests);
    lb_ended_run ended = {.number = outcome->number};
    bool succeeded =
        added &&
        lb_run_folder_read(pending->folder, &ended.child, &ended.report, &pending->error) &&
        (!outcome->failure || lb_fail(&pending->error, "%s", outcome->failure));
    lb_pending_run_measure(pending, self->results, &ended, succeeded, outcome->node);
    pending->is_kept = !outcome->loss;
    if (pending->is_measured && !pending->is_kept)
        lb_fail(&pending->error, "%s", outcome->loss);
    lb_ended_run_clear(&ended);
    return pending;
}

/* Runs enter the results as they come, so that an interruption loses none. Only one that stops the
 * comparison waits for those before it, as it would here. */
static bool work_on_slurm(comparison *self, lb_error *error)
{
    const lb_comparison_request *request = self->request;
    lb_slurm_runs *slurm = lb_slurm_runs_new(self->results, request->stem, request->width,
                                             request->sbatch_options, error);
    if (!slurm)
        return false;
    size_t broken = self->queue.count;
    lb_run_outcome outcome = {0};
    bool ok = true;
    while (ok && (ok = lb_slurm_runs_await(slurm, &outcome, error)) && outcome.node) {
        if (receive(self, &outcome)->is_measured) {
            ok = enter(self, outcome.number, outcome.lasted, error);
            forget(self, outcome.number);
        } else {
            broken = outcome.number;
            lb_slurm_runs_break_off(slurm, broken);
        }
        lb_record_clear(&lb_run_outcome_type, &outcome);
    }
    lb_record_clear(&lb_run_outcome_type, &outcome);
    lb_slurm_runs_free(slurm);
    if (ok && broken < self->queue.count) {
        ok = enter(self, broken, 0, error);
        forget(self, broken);
    }
    return ok;
}

static bool has_runs(const lb_results *results)
{
    return results->run_count + results->later_count > 0;
}

static bool make_due_runs(comparison *self, lb_error *error)
{
    if (!has_runs(self->results) &&
        !lb_run_folders_set_aside(self->request->stem, self->files.user, error))
        return false;
    self->pending = lb_calloc(self->queue.count, sizeof(lb_pending_run *));
    bool done = (self->request->on_slurm ? work_on_slurm : work_here)(self, error);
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
        lb_log_quoted(run->errors ? run->errors : "");
    }
}

static size_t width_of(const lb_comparison_request *request)
{
    if (request->on_slurm)
        return 1; /* The queue only counts the runs. */
    size_t capacity = lb_local_runs_capacity();
    if (request->width > capacity)
        lb_log("--jobs %u is lowered to %zu, the number of processors", request->width, capacity);
    return MIN(request->width, capacity);
}

static void log_begun_rounds(const comparison *self)
{
    size_t count = 0;
    for (size_t i = 0; i < self->queue.count; i++)
        count +=
            self->queue.runs[i].stage == LB_RUN_WAITING && !lb_run_is_missing(self->results, i);
    if (count > 0)
        lb_log("a round keeps to one machine, so %zu more run%s made again%s", count,
               count == 1 ? " is" : "s are",
               self->request->on_slurm ? ", unless Slurm chooses the same node as before" : "");
}

static bool run_all(comparison *self, lb_error *error)
{
    lb_results *results = self->results;
    const char *path = LB_SHOWN_PATH(self->files.json.text);
    lb_results_set_repeats(results, self->request->repeats);
    results->is_exact =
        lb_variant_runners_are_exact(self->runners, results->experiment.variant_count);
    results->dilation = 1;
    for (size_t i = 0; i < results->experiment.variant_count; i++)
        results->dilation = MAX(results->dilation, self->runners[i].topology->dilation);
    uname(&self->here);
    self->queue = lb_run_queue_of(results, width_of(self->request),
                                  self->request->on_slurm ? NULL : self->here.nodename);
    if (self->queue.due == 0)
        lb_log("%s has all of these runs already; remove it and the CSV file to measure again",
               path);
    else if (self->queue.due < self->queue.count)
        lb_log("going on after the %zu runs in %s", self->queue.count - self->queue.due, path);
    log_begun_rounds(self);
    bool ok = (!has_runs(results) || lb_results_files_save(&self->files, results, error)) &&
              (self->queue.due == 0 || make_due_runs(self, error));
    if (ok)
        show_failures(results);
    lb_run_queue_clear(&self->queue);
    return ok;
}

/* Jobs belong to whoever submits them, and Slurm needs no root. */
static bool give_up_sudo(lb_error *error)
{
    lb_user user;
    if (!lb_user_calling(&user, error))
        return false;
    lb_user_set_variables(user, "/");
    return lb_user_become(user, error);
}

static bool sweep_spools(const comparison *self, lb_error *error)
{
    bool swept =
        lb_user_borrow(self->files.user, error) && lb_task_spools_sweep(self->request->stem, error);
    lb_user_return();
    return swept;
}

bool lb_comparison_run(const lb_comparison_request *request, lb_results *results, lb_error *error)
{
    comparison self = {.request = request, .results = results};
    if ((request->on_slurm && !give_up_sudo(error)) ||
        !lb_results_init(results, request->experiment, error) ||
        !(self.runners = lb_variant_runners_new(&results->experiment, error)))
        return false;
    size_t count = results->experiment.variant_count;
    bool ok = lb_results_files_open(&self.files, request->stem, results, error) &&
              sweep_spools(&self, error) && run_all(&self, error);
    lb_variant_runners_free(self.runners, count);
    return ok;
}
