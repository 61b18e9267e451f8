#include "testbed/report/outcome.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/abi/launch_log.h"
#include "common/memory.h"
#include "common/process.h"
#include "scheduler/protocol.h"
#include "testbed/init/init.h"

typedef struct {
    const char *process, *text;
    long event;
    long long number; /* the text's */
} log_entry;

/* Takes lines off *rest, up to the next one that has the label. */
static bool next_entry(char **rest, const char *label, log_entry *entry)
{
    while (*rest) {
        char *line = strsep(rest, "\n");
        const char *process = strsep(&line, "\t");
        const char *own_label = strsep(&line, "\t");
        const char *event = strsep(&line, "\t");
        if (line && (!label || strcmp(own_label, label) == 0)) {
            *entry = (log_entry){process, line, strtol(event, NULL, 10), strtoll(line, NULL, 10)};
            return true;
        }
    }
    return false;
}

long long lb_launches_control_packets(const char *launch_log, const char *label)
{
    long long packets = 0;
    char *lines = lb_strdup(launch_log);
    log_entry entry;
    for (char *rest = lines; next_entry(&rest, label, &entry);)
        packets += entry.event == LB_LAUNCH_CONTROL_PACKETS ? entry.number : 0;
    free(lines);
    return packets;
}

/* If the command itself has failed, how its mpiruns ended adds nothing and is left out. */
static void judge_launches(const lb_run_facts *run, lb_fidelity *fidelity)
{
    json_t *running = json_object(); /* the set of mpiruns that have begun and not ended */
    char *lines = lb_strdup(run->launch_log);
    log_entry entry;
    for (char *rest = lines; next_entry(&rest, run->label, &entry);) {
        if (entry.event == LB_LAUNCH_BEGAN)
            json_object_set_new(running, entry.process, json_true());
        if (entry.event == LB_LAUNCH_REFUSED || entry.event == LB_LAUNCH_ENDED)
            json_object_del(running, entry.process);
        if (entry.event == LB_LAUNCH_REFUSED)
            lb_fidelity_lower(fidelity, LB_VERDICT_FAILED, "a job was refused: %s", entry.text);
        if (entry.event == LB_LAUNCH_ENDED && entry.number != 0 && run->exit_status <= 0)
            lb_fidelity_lower(fidelity, LB_VERDICT_FAILED, "an mpirun ended with exit status %lld",
                              entry.number);
    }
    if (json_object_size(running) > 0 && run->exit_status <= 0)
        lb_fidelity_lower(fidelity, LB_VERDICT_FAILED, "an mpirun was killed, or is still running");
    free(lines);
    json_decref(running);
}

static void judge_exit_status(int status, lb_fidelity *fidelity)
{
    const char *meaning = NULL;
    if (status == LB_EXIT_DEADLOCK)
        meaning = "was deadlocked";
    else if (status == LB_EXIT_TIMEOUT)
        meaning = "timed out";
    else if (status == LB_EXIT_CANNOT_RUN || status == LB_EXIT_NOT_FOUND)
        meaning = "could not be started";
    if (meaning)
        lb_fidelity_lower(fidelity, LB_VERDICT_FAILED, "the command %s (exit status %d)", meaning,
                          status);
    else if (status > 0)
        lb_fidelity_lower(fidelity, LB_VERDICT_FAILED, "the command ended with exit status %d",
                          status);
}

static void judge_completion(const lb_job_list *jobs, lb_fidelity *fidelity)
{
    size_t unfinished = 0;
    for (size_t i = 0; i < jobs->count; i++)
        unfinished += isnan(jobs->items[i].seconds) ? 1 : 0;
    if (unfinished > 0)
        lb_fidelity_lower(fidelity, LB_VERDICT_FAILED,
                          "in %zu of %zu MPI jobs, a rank did not reach MPI_Finalize", unfinished,
                          jobs->count);
}

/* A job of one rank sends nothing, so it may run anywhere. */
static void judge_placement(const lb_run_facts *run, lb_fidelity *fidelity)
{
    bool on_head = run->head_segments > 0;
    bool moved = false;
    for (size_t i = 0; i < run->jobs.count; i++) {
        const lb_logged_job *job = &run->jobs.items[i];
        for (size_t k = 0; k < job->rank_count && job->rank_count > 1; k++) {
            const lb_logged_rank *rank = &job->ranks[k];
            on_head |= strcmp(rank->host, LB_HEAD_NAME) == 0;
            moved |= rank->rank < run->planned_hosts.count &&
                     strcmp(rank->host, run->planned_hosts.items[rank->rank]) != 0;
        }
    }
    if (moved)
        lb_fidelity_lower(
            fidelity, LB_VERDICT_DEGRADED,
            "ranks ran on other hosts than the plan file's circuits were chosen for; "
            "plan with --traffic, or take \"placement\" out of the file; a planner in "
            "Python follows the ranks only without --traffic");
    if (on_head)
        lb_fidelity_lower(fidelity, LB_VERDICT_DEGRADED,
                          "ranks ran on the head node, which has no emulated link; start them with "
                          "the plain command mpirun");
}

void lb_run_facts_judge(const lb_run_facts *run, lb_fidelity *fidelity)
{
    if (run->ended) {
        judge_launches(run, fidelity);
        judge_exit_status(run->exit_status, fidelity);
        judge_completion(&run->jobs, fidelity);
    }
    judge_placement(run, fidelity);
}
