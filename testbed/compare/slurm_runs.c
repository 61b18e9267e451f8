#include "testbed/compare/slurm_runs.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/log.h"
#include "common/memory.h"
#include "common/printable.h"
#include "common/process.h"
#include "common/signals.h"
#include "testbed/compare/rounds.h"
#include "testbed/compare/slurm_task.h"
#include "testbed/slurm/batch.h"

#define SPOOL_PAUSE_MS 200
/* Slurm's controller serves a whole site, so it is asked the less often the longer we wait. */
#define MIN_SURVEY_PAUSE LB_SECOND
#define MAX_SURVEY_PAUSE (30 * LB_SECOND)
#define QUIET_WAIT (5 * LB_SECOND)

typedef enum {
    WAITING,
    SUBMITTED,
    SETTLED, /* It is complete, or given up. */
} group_stage;

typedef struct {
    group_stage stage;
    unsigned tries;
    size_t task; /* its latest */
    uint32_t array, index;
} group;

struct lb_slurm_runs {
    const lb_results *results;
    const char *stem;
    char *const *options;
    size_t width, array_limit;
    lb_task_spool spool;
    lb_signals signals;
    int interrupted_by;
    bool must_cancel; /* also if every group is settled */

    bool *is_wanted; /* by run: the results lacked it at the start, and it has not come since */
    group *groups;
    size_t group_count, group_size, task_count;

    lb_slurm_tasks survey; /* until the runs that were delivered before it have been taken */
    bool has_survey;
    lb_time submitted, next_survey;
    lb_text obstacle; /* the latest that was logged */
};

static size_t count_groups(const lb_slurm_runs *runs, group_stage stage)
{
    size_t count = 0;
    for (size_t i = 0; i < runs->group_count; i++)
        count += runs->groups[i].stage == stage;
    return count;
}

static size_t first_run_of(const lb_slurm_runs *runs, const group *one)
{
    return (size_t)(one - runs->groups) * runs->group_size;
}

static void settle_if_complete(const lb_slurm_runs *runs, group *one)
{
    size_t first = first_run_of(runs, one);
    if (!memchr(runs->is_wanted + first, true, runs->group_size) &&
        !lb_group_is_mixed(runs->results, first))
        one->stage = SETTLED;
}

lb_slurm_runs *lb_slurm_runs_new(const lb_results *results, const char *stem, size_t width,
                                 char *const *sbatch_options, lb_error *error)
{
    size_t limit = 0;
    lb_task_spool spool;
    if (!lb_slurm_array_limit(&limit, error) || !lb_task_spool_make(&spool, stem, error))
        return NULL;
    size_t count = lb_results_planned(results);
    size_t size = lb_runs_together(results);
    lb_slurm_runs *runs = lb_malloc(sizeof *runs);
    *runs = (lb_slurm_runs){.results = results,
                            .stem = stem,
                            .options = sbatch_options,
                            .width = width,
                            .array_limit = limit,
                            .spool = spool,
                            .signals = lb_signals_watch(),
                            .is_wanted = lb_calloc(count, sizeof *runs->is_wanted),
                            .groups = lb_calloc(count / size, sizeof *runs->groups),
                            .group_count = count / size,
                            .group_size = size};
    for (size_t number = 0; number < count; number++)
        runs->is_wanted[number] = lb_run_is_missing(results, number);
    for (size_t i = 0; i < runs->group_count; i++)
        settle_if_complete(runs, &runs->groups[i]);
    return runs;
}

static void cancel_all(lb_slurm_runs *runs)
{
    lb_error error;
    if (!lb_slurm_cancel(runs->spool.name.text, &error)) {
        lb_error_print(&error);
        lb_log("cancel the jobs with `scancel --name=%s`", runs->spool.name.text);
    }
}

void lb_slurm_runs_free(lb_slurm_runs *runs)
{
    bool is_complete = !runs->must_cancel && count_groups(runs, SETTLED) == runs->group_count;
    if (!is_complete || !lb_slurm_await_end(runs->spool.name.text)) {
        cancel_all(runs);
        lb_slurm_await_end(runs->spool.name.text);
    }
    lb_task_spool_remove(&runs->spool);
    if (runs->interrupted_by) {
        lb_log("the jobs are cancelled and the finished runs kept; the same command goes on from "
               "there");
        (void)raise(runs->interrupted_by);
    }
    sigprocmask(SIG_SETMASK, &runs->signals.saved_mask, NULL);
    lb_close(&runs->signals.fd);
    free(runs->survey.items);
    free(runs->is_wanted);
    free(runs->groups);
    free(runs);
}

void lb_slurm_runs_break_off(lb_slurm_runs *runs, size_t number)
{
    runs->must_cancel = true;
    lb_strv tasks = {0};
    for (size_t i = number / runs->group_size; i < runs->group_count; i++) {
        group *one = &runs->groups[i];
        if (one->stage == SUBMITTED)
            lb_strv_add(&tasks, "%u_%u", one->array, one->index);
        one->stage = SETTLED;
    }
    if (tasks.count > 0)
        lb_slurm_cancel_tasks(tasks.items,
                              &(lb_error){0}); /* All are cancelled again at the end. */
    lb_strv_clear(&tasks);
    if (count_groups(runs, SETTLED) < runs->group_count)
        lb_log("run %zu stops the comparison, once the runs before it have ended", number + 1);
}

static lb_task_order order_for(const lb_slurm_runs *runs, const group *one)
{
    lb_task_order order = {lb_calloc(runs->group_size, sizeof *order.runs), runs->group_size};
    for (size_t i = 0; i < order.run_count; i++) {
        size_t number = first_run_of(runs, one) + i;
        const char *machine =
            runs->is_wanted[number] ? NULL : lb_results_run(runs->results, number)->machine;
        order.runs[i] = (lb_ordered_run){number, machine ? lb_strdup(machine) : NULL};
    }
    return order;
}

static bool submit_array(lb_slurm_runs *runs, size_t count, lb_error *error)
{
    size_t first = runs->task_count;
    lb_array_orders orders = {json_incref(runs->results->experiment_json),
                              lb_calloc(count, sizeof *orders.tasks), 0};
    for (group *one = runs->groups; orders.task_count < count; one++) {
        if (one->stage != WAITING)
            continue;
        *one = (group){SUBMITTED, one->tries + 1, runs->task_count++,
                       .index = (uint32_t)orders.task_count};
        orders.tasks[orders.task_count++] = order_for(runs, one);
    }
    lb_text first_text = lb_sprintf("%zu", first);
    lb_slurm_batch batch = {
        .name = runs->spool.name.text,
        .options = runs->options,
        .arguments = (char *[]){LB_SLURM_TASK_OPTION, runs->spool.path.text, first_text.text, NULL},
        .logs = runs->spool.path.text,
        .tasks = count,
        .width = MIN(runs->width, count)};
    uint32_t array = 0;
    bool submitted = lb_task_spool_write_orders(runs->spool.path.text, first, &orders, error) &&
                     lb_slurm_submit(&batch, &array, error);
    lb_record_clear(&lb_array_orders_type, &orders);
    if (!submitted)
        return false;
    for (group *one = runs->groups; one < runs->groups + runs->group_count; one++)
        if (one->stage == SUBMITTED && one->task >= first)
            one->array = array;
    lb_log("Slurm's job %u has %zu task%s, each for %s", array, count, count == 1 ? "" : "s",
           runs->group_size == 1 ? "one run" : "a round of all variants on one node");
    runs->submitted = lb_now();
    runs->next_survey = runs->submitted + MIN_SURVEY_PAUSE;
    return true;
}

/* Slurm limits each array by itself, so several may only run together if all their tasks may. */
static bool submit_waiting(lb_slurm_runs *runs, lb_error *error)
{
    for (;;) {
        size_t live = count_groups(runs, SUBMITTED);
        size_t waiting = count_groups(runs, WAITING);
        size_t count = MIN(waiting, runs->array_limit);
        if (count == 0 || (live > 0 && live + count > runs->width))
            return true;
        if (!submit_array(runs, count, error))
            return false;
    }
}

static bool is_expected(const lb_slurm_runs *runs, const lb_run_outcome *outcome)
{
    size_t index = outcome->number / runs->group_size;
    return index < runs->group_count && runs->groups[index].stage == SUBMITTED &&
           runs->groups[index].task == outcome->task;
}

static bool take_delivery(lb_slurm_runs *runs, lb_run_outcome *outcome, lb_error *error)
{
    lb_strv deliveries = lb_task_spool_deliveries(runs->spool.path.text);
    bool ok = true;
    for (size_t i = 0; i < deliveries.count && ok && !outcome->node; i++) {
        ok = lb_task_spool_take_outcome(deliveries.items[i], outcome, error);
        if (ok && is_expected(runs, outcome)) {
            lb_run_folder folder = {runs->stem, outcome->number, {geteuid(), getegid()}};
            ok = lb_run_folder_adopt(folder, deliveries.items[i], error);
            runs->is_wanted[outcome->number] = false;
        } else {
            lb_record_clear(&lb_run_outcome_type, outcome);
            lb_folder_remove(deliveries.items[i]);
        }
    }
    lb_strv_clear(&deliveries);
    return ok;
}

static void log_obstacle(lb_slurm_runs *runs, const char *text)
{
    if (strcmp(runs->obstacle.text, text) != 0)
        lb_log("waiting for Slurm: %s", text);
    runs->obstacle = lb_sprintf("%s", text);
}

/* The tasks go on while the controller restarts, so its silence is no error. */
static void take_survey(lb_slurm_runs *runs)
{
    lb_error error;
    free(runs->survey.items);
    runs->has_survey = lb_slurm_list(runs->spool.name.text, &runs->survey, &error);
    if (!runs->has_survey)
        log_obstacle(runs, LB_SHOWN_PATH(lb_last_lines(error.text, 1)));
    lb_time pause = (lb_now() - runs->submitted) / 10;
    runs->next_survey = lb_now() + MIN(MAX(pause, MIN_SURVEY_PAUSE), MAX_SURVEY_PAUSE);
}

static const lb_slurm_task *task_of(const lb_slurm_runs *runs, const group *one)
{
    for (size_t i = 0; i < runs->survey.count; i++)
        if (runs->survey.items[i].array == one->array && runs->survey.items[i].index == one->index)
            return &runs->survey.items[i];
    return NULL;
}

/* `task` is NULL if Slurm has forgotten it. */
static bool try_again(const lb_slurm_runs *runs, group *one, const lb_slurm_task *task,
                      lb_error *error)
{
    if (task && !lb_slurm_check_ending(task, runs->spool.path.text, error))
        return false;
    lb_text what = lb_sprintf("%s %zu", runs->group_size == 1 ? "run" : "round",
                              (size_t)(one - runs->groups) + 1);
    lb_text fate = lb_sprintf("job %u_%u %s%s", one->array, one->index,
                              task ? "ended as " : "is unknown to Slurm", task ? task->state : "");
    if (one->tries == LB_SLURM_TRIES)
        return lb_fail(error,
                       "%s was lost %d times, and at last %s; the same command tries again, and "
                       "--sbatch --partition=NAME chooses other nodes",
                       what.text, LB_SLURM_TRIES, fate.text);
    lb_log("%s is lost, as %s; it will be made again", what.text, fate.text);
    one->stage = WAITING;
    return true;
}

static bool judge_survey(lb_slurm_runs *runs, lb_error *error)
{
    const char *reason = NULL;
    bool is_running = false;
    runs->has_survey = false;
    for (group *one = runs->groups; one < runs->groups + runs->group_count; one++) {
        if (one->stage != SUBMITTED)
            continue;
        const lb_slurm_task *task = task_of(runs, one);
        if (!task || task->stage == LB_TASK_ENDED) {
            if (!try_again(runs, one, task, error))
                return false;
        } else if (task->stage != LB_TASK_PENDING) {
            is_running = true;
        } else if (!lb_slurm_check_pending(task, lb_now() - runs->submitted, error)) {
            return false;
        } else if (!reason && strcmp(task->reason, "None") != 0) {
            reason = task->reason;
        }
    }
    if (reason && !is_running && lb_now() - runs->submitted > QUIET_WAIT)
        log_obstacle(runs, lb_sprintf("the tasks are pending for the reason %s", reason).text);
    return true;
}

static void pause_for_signal(lb_slurm_runs *runs)
{
    poll(&(struct pollfd){.fd = runs->signals.fd, .events = POLLIN}, 1, SPOOL_PAUSE_MS);
    int number = lb_signals_take(&runs->signals).number;
    if (lb_signal_ends(number))
        runs->interrupted_by = number;
}

/* A task hands its runs over before it ends. So a survey is judged only after the spool has been
 * emptied once more, and a task that it shows as ended has nothing more to give. */
bool lb_slurm_runs_await(lb_slurm_runs *runs, lb_run_outcome *outcome, lb_error *error)
{
    for (*outcome = (lb_run_outcome){0};;) {
        for (group *one = runs->groups; one < runs->groups + runs->group_count; one++)
            if (one->stage == SUBMITTED)
                settle_if_complete(runs, one);
        if (!take_delivery(runs, outcome, error))
            return false;
        if (outcome->node || runs->interrupted_by ||
            count_groups(runs, SETTLED) == runs->group_count)
            return true;
        if ((runs->has_survey && !judge_survey(runs, error)) || !submit_waiting(runs, error))
            return false;
        pause_for_signal(runs);
        if (!runs->interrupted_by && lb_now() >= runs->next_survey)
            take_survey(runs);
    }
}
