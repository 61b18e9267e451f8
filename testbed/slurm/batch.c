#include "testbed/slurm/batch.h"

#include <fnmatch.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/child.h"
#include "common/files.h"
#include "common/memory.h"
#include "common/printable.h"
#include "common/process.h"
#include "common/text.h"
#include "testbed/slurm/options.h"
#include "testbed/slurm/tools.h"

#define END_PATIENCE (15 * LB_SECOND)
#define FIRST_PASS_WITHIN (6 * LB_SECOND) /* twice Slurm's default batch_sched_delay */

/* A node that lacks a shared folder has nowhere to write, so only the exit status can tell. Slurm
 * would expand % in the path of an output, and go to /tmp if it cannot enter a folder. */
enum {
    NO_INSTALLATION = 81,
    NO_FOLDER,
    NO_LOGS,
};
#define SCRIPT                                                                                     \
    "#!/bin/sh\n"                                                                                  \
    "test -x \"$3\" || exit %d\n"                                                                  \
    "cd -- \"$1\" || exit %d\n"                                                                    \
    "test -w \"$2\" || exit %d\n"                                                                  \
    "log=$2/${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID.log\n"                                      \
    "shift 2\n"                                                                                    \
    "exec \"$@\" 2>\"$log\"\n"

static bool matches(const char *pattern, const char *text)
{
    return fnmatch(pattern, text, FNM_EXTMATCH) == 0;
}

bool lb_slurm_check_options(char *const *options, lb_error *error)
{
    static const char *const own[] = {
        "array",  "chdir",  "error", "export",  "export-file", "input", "job-name", "nodes",
        "ntasks", "output", "quiet", "requeue", "test-only",   "wait",  "wrap",     NULL};
    return lb_slurm_check_options_against(options, own, error);
}

bool lb_slurm_array_limit(size_t *limit, lb_error *error)
{
    char *settings = lb_slurm_call((char *[]){"scontrol", "show", "config", NULL}, error);
    if (!settings)
        return false;
    long size = lb_slurm_number(settings, "\nMaxArraySize", 0);
    long tasks = lb_slurm_number(settings, "max_array_tasks", size);
    free(settings);
    *limit = (size_t)MAX(MIN(size, tasks), 0);
    return *limit > 0 || lb_fail(error, "this Slurm allows no job arrays; have its administrator "
                                        "raise MaxArraySize, or leave --on slurm out");
}

static lb_path current_folder(void)
{
    lb_path here;
    return getcwd(here.text, sizeof here.text) ? here : (lb_path){""};
}

/* The reply is "ID", or "ID;CLUSTER" if the user has chosen another cluster. */
static bool read_reply(char *reply, uint32_t *array, lb_error *error)
{
    char *line = (char *)lb_last_lines(reply, 1);
    char *rest = NULL;
    *array = (uint32_t)strtoul(line, &rest, 10);
    if (*rest == ';')
        setenv("SLURM_CLUSTERS", strsep(&(char *){rest + 1}, "\n"), true);
    return *array > 0 || lb_fail(error, "Slurm's sbatch has printed '%s', and not the id of a job",
                                 LB_SHOWN(line));
}

bool lb_slurm_submit(const lb_slurm_batch *batch, uint32_t *array, lb_error *error)
{
    lb_text text = lb_sprintf(SCRIPT, NO_INSTALLATION, NO_FOLDER, NO_LOGS);
    int script = lb_child_file(text.text, strlen(text.text));
    lb_strv argv = {0};
    lb_strv_extend(&argv, (char *[]){"sbatch", "--parsable", "--nodes=1", "--ntasks=1", NULL});
    lb_strv_extend(&argv, batch->options);
    /* An option of the user's that lacks its value takes the next word. */
    lb_strv_extend(&argv, (char *[]){"--parsable", "--no-requeue", "--export=ALL", "--chdir=/",
                                     "--output=/dev/null", "--error=/dev/null", NULL});
    lb_strv_add(&argv, "--job-name=%s", batch->name);
    lb_strv_add(&argv, "--array=0-%zu%%%zu", batch->tasks - 1, batch->width);
    lb_strv_add(&argv, "/dev/fd/%d", script);
    lb_strv_add(&argv, "%s", current_folder().text);
    lb_strv_add(&argv, "%s", batch->logs);
    lb_strv_add(&argv, "%s", lb_installed("bin/lambdabed").text);
    lb_strv_extend(&argv, batch->arguments);
    char *reply = lb_slurm_call(argv.items, error);
    bool submitted = reply ? read_reply(reply, array, error)
                           : lb_fail(error,
                                     "%s\nGive sbatch what this site asks for, as in --sbatch "
                                     "--account=NAME, or through its SBATCH_* variables.",
                                     error->text);
    free(reply);
    lb_strv_clear(&argv);
    lb_close(&script);
    return submitted;
}

static lb_slurm_stage stage_of(const char *state)
{
    if (matches("@(BOOT_FAIL|CANCELLED|COMPLETED|DEADLINE|FAILED|NODE_FAIL|OUT_OF_MEMORY|PREEMPTED|"
                "TIMEOUT)",
                state))
        return LB_TASK_ENDED;
    if (matches("COMPLETING", state))
        return LB_TASK_ENDING;
    return matches("PENDING", state) ? LB_TASK_PENDING : LB_TASK_RUNNING;
}

/* Versions of Slurm print either what wait() gave, or STATUS:SIGNAL. */
static int status_of(const char *code)
{
    char *rest = NULL;
    int first = (int)strtol(code, &rest, 10);
    if (*rest != ':')
        return lb_exit_status(first);
    int killer = (int)strtol(rest + 1, NULL, 10);
    return killer ? LB_EXIT_SIGNAL + killer : first;
}

#define FIELDS "ArrayJobID:|,ArrayTaskID:|,State:|,exit_code:|,BatchHost:|,Partition:|,Reason:|"

static void read_task(char *line, lb_slurm_tasks *tasks)
{
    if (!matches("+([0-9])[|]+([0-9])[|]*[|]*[|]*[|]*[|]*", line))
        return;
    tasks->items = lb_grown(tasks->items, tasks->count, sizeof *tasks->items);
    lb_slurm_task *task = &tasks->items[tasks->count++];
    task->array = (uint32_t)strtoul(strsep(&line, "|"), NULL, 10);
    task->index = (uint32_t)strtoul(strsep(&line, "|"), NULL, 10);
    lb_printable(strsep(&line, "|"), task->state, sizeof task->state);
    task->status = status_of(strsep(&line, "|"));
    lb_printable(strsep(&line, "|"), task->node, sizeof task->node);
    task->has_choice = strchr(strsep(&line, "|"), ',');
    lb_printable(strsep(&line, "|"), task->reason, sizeof task->reason);
    task->stage = stage_of(task->state);
}

bool lb_slurm_list(const char *name, lb_slurm_tasks *tasks, lb_error *error)
{
    *tasks = (lb_slurm_tasks){0};
    lb_text user = lb_sprintf("--user=%u", geteuid());
    char *list =
        lb_slurm_call((char *[]){"squeue", "--noheader", "--all", "--array", "--states=all",
                                 user.text, "--name", (char *)name, "--Format", FIELDS, NULL},
                      error);
    bool listed = list;
    for (char *rest = list; rest;)
        read_task(strsep(&rest, "\n"), tasks);
    free(list);
    return listed;
}

/* On submission, Slurm gives the reason PartitionConfig for any limit of a partition, also for one
 * that will pass. Its scheduler's next pass names the real one. */
bool lb_slurm_check_pending(const lb_slurm_task *task, lb_time waited, lb_error *error)
{
    bool is_provisional = matches("PartitionConfig", task->reason) && waited < FIRST_PASS_WITHIN;
    return task->has_choice || is_provisional ||
           !matches("@(Partition@(Config|TimeLimit)|DependencyNeverSatisfied|*Max*PerJob*)",
                    task->reason) ||
           lb_fail(error,
                   "Slurm will never start job %u, for the reason %s; ask for less with --sbatch, "
                   "or for another partition",
                   task->array, task->reason);
}

static bool cannot_see(const lb_slurm_task *task, const char *what, const char *path,
                       const char *cure, lb_error *error)
{
    return lb_fail(error,
                   "the node %s cannot reach %s %s; %s on a file system that the nodes share",
                   task->node, what, LB_SHOWN_PATH(path), cure);
}

bool lb_slurm_check_ending(const lb_slurm_task *task, const char *logs, lb_error *error)
{
    lb_text job = lb_sprintf("Slurm's job %u_%u", task->array, task->index);
    if (matches("@(TIMEOUT|DEADLINE)", task->state))
        return lb_fail(error,
                       "%s has reached its limit of time; raise it with --sbatch --time=TIME",
                       job.text);
    if (matches("OUT_OF_MEMORY", task->state))
        return lb_fail(error, "%s has run out of memory; ask for more with --sbatch --mem=SIZE",
                       job.text);
    if (!matches("FAILED", task->state) || task->status == 0 || task->status > LB_EXIT_SIGNAL)
        return true;
    if (task->status == NO_INSTALLATION)
        return cannot_see(task, "the command", lb_installed("bin/lambdabed").text,
                          "install lambdabed", error);
    if (task->status == NO_FOLDER)
        return cannot_see(task, "the current folder", current_folder().text, "work", error);
    if (task->status == NO_LOGS)
        return cannot_see(task, "the folder", logs, "put the output", error);
    char *log = lb_file_tail(lb_path_of("%s/%u_%u.log", logs, task->array, task->index).text, 5);
    lb_fail(error,
            "%s has failed on the node %s, with status %d:\n%s\nIf only some nodes are at fault, "
            "avoid them with --sbatch --exclude=%s",
            job.text, task->node, task->status, log, task->node);
    free(log);
    return false;
}

bool lb_slurm_cancel_tasks(char *const *ids, lb_error *error)
{
    lb_strv argv = {0};
    lb_strv_extend(&argv, (char *[]){"scancel", "--quiet", NULL});
    lb_strv_extend(&argv, ids);
    char *output = lb_slurm_call(argv.items, error);
    bool cancelled = output;
    free(output);
    lb_strv_clear(&argv);
    return cancelled;
}

bool lb_slurm_cancel(const char *name, lb_error *error)
{
    lb_text user = lb_sprintf("--user=%u", geteuid());
    return lb_slurm_cancel_tasks((char *[]){user.text, "--name", (char *)name, NULL}, error);
}

bool lb_slurm_await_end(const char *name)
{
    lb_time began = lb_now();
    for (lb_slurm_tasks tasks; lb_slurm_list(name, &tasks, &(lb_error){0});) {
        size_t left = 0;
        for (size_t i = 0; i < tasks.count; i++)
            left += tasks.items[i].stage != LB_TASK_ENDED;
        free(tasks.items);
        lb_time waited = lb_now() - began;
        if (left == 0 || waited > END_PATIENCE)
            return left == 0;
        poll(NULL, 0, 100 + (int)(waited / 4 / LB_MILLISECOND));
    }
    return false;
}
