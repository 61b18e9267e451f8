/* What front ends, debuggers and other verbs ask for. */
#include <signal.h>
#include <string.h>

#include "common/ipc/channel.h"
#include "common/memory.h"
#include "scheduler/head/state.h"

#define SIGNAL_STATUS 128

typedef struct {
    lb_scheduler *scheduler;
    void *peer;
    const json_t *message;
    lb_job *job; /* the one that it names, if any */
    lb_error error;
} request;

static bool reply(const request *asked, json_t *body)
{
    lb_tell(asked->scheduler, asked->peer, lb_gang_with(body, "{sb}", "ok", true));
    return true;
}

static json_t *all_jobs(const lb_scheduler *scheduler)
{
    json_t *jobs = json_array();
    const lb_job *job = NULL;
    TAILQ_FOREACH (job, &scheduler->jobs, next)
        if (!job->killed || lb_job_processes(scheduler, job))
            json_array_append_new(jobs, lb_job_json(scheduler, job));
    return jobs;
}

static size_t count_jobs(const lb_scheduler *scheduler)
{
    size_t count = 0;
    const lb_job *job = NULL;
    TAILQ_FOREACH (job, &scheduler->jobs, next)
        count += !job->killed;
    return count;
}

static bool on_submit(request *asked)
{
    lb_scheduler *scheduler = asked->scheduler;
    const lb_topology *topology = scheduler->topology;
    long long size = lb_json_integer(asked->message, "ranks");
    if (size < 1 || size > topology->host_count * topology->slots)
        return lb_bad_input(
            &asked->error,
            "a job of %lld ranks does not fit: %s has %u hosts with %u slot%s each; "
            "lower -n, or raise `slots` in the topology",
            size, topology->name, topology->host_count, topology->slots,
            topology->slots == 1 ? "" : "s");
    if (count_jobs(scheduler) >= LB_MAX_JOBS)
        return lb_fail(&asked->error, "the cluster has %d jobs; wait until one has ended",
                       LB_MAX_JOBS);
    lb_job *job = lb_job_new(scheduler, (uint32_t)size, lb_json_text(asked->message, "command"));
    job->front_end = asked->peer;
    job->hold_wanted = (lb_hold)lb_json_integer(asked->message, "hold");
    return reply(asked, json_pack("{si}", "job", (int)job->id));
}

static bool on_jobs(request *asked)
{
    return reply(asked, json_pack("{so}", "jobs", all_jobs(asked->scheduler)));
}

static bool on_settings(request *asked)
{
    lb_scheduler *scheduler = asked->scheduler;
    lb_gang_settings fresh = scheduler->settings;
    if (!lb_gang_settings_parse(json_string_value(json_object_get(asked->message, "policy")),
                                json_string_value(json_object_get(asked->message, "quantum")),
                                &fresh, &asked->error))
        return false;
    bool changes =
        fresh.policy != scheduler->settings.policy || fresh.quantum != scheduler->settings.quantum;
    if (changes && count_jobs(scheduler) > 0)
        return lb_fail(&asked->error, "a job keeps the settings that it was submitted under; wait "
                                      "until `lambdabed jobs` lists none, or cancel them");
    scheduler->settings = fresh;
    json_t *shown = json_pack("{ss sI}", "policy", lb_policy_name(fresh.policy), "quantum",
                              (json_int_t)fresh.quantum);
    if (changes)
        scheduler->io.record(scheduler->io.context, json_copy(shown));
    return reply(asked, shown);
}

static bool on_suspend(request *asked)
{
    asked->job->suspended = strcmp(lb_json_text(asked->message, "op"), "suspend") == 0;
    return true;
}

/* Only ranks that get turns can act on a signal. Others are killed, if it is one to end them. */
static void pass_signal(lb_scheduler *scheduler, lb_job *job, int number, const char *why)
{
    job->needs_input = false;
    bool can_act = lb_job_is_runnable(job) && job->turns && !job->debugger;
    if (why)
        lb_tell(scheduler, job->front_end,
                lb_gang_with(lb_gang_message("end", job->id), "{ss si sb}", "why", why, "status",
                             SIGNAL_STATUS + number, "signalled", can_act));
    if (can_act || !why)
        lb_job_signal(scheduler, job, number);
    else
        lb_job_kill(scheduler, job);
}

static bool on_signal(request *asked)
{
    bool ends = json_is_true(json_object_get(asked->message, "ends"));
    pass_signal(asked->scheduler, asked->job, (int)lb_json_integer(asked->message, "number"),
                ends ? "" : NULL);
    return true;
}

static bool on_cancel(request *asked)
{
    lb_job *job = asked->job;
    if (job->canceller)
        return lb_fail(&asked->error, "job %u is being cancelled already", job->id);
    job->canceller = asked->peer;
    if (job->killed)
        return true;
    job->kill_at = asked->scheduler->now + LB_SHUTDOWN_GRACE;
    pass_signal(asked->scheduler, job, SIGTERM, "was cancelled");
    return true;
}

static bool on_ended(request *asked)
{
    json_object_set(asked->job->record, "exit_status", json_object_get(asked->message, "status"));
    lb_job_kill(asked->scheduler, asked->job);
    lb_job_record(asked->scheduler, asked->job);
    return reply(asked, json_object());
}

static bool on_attach(request *asked)
{
    lb_job *job = asked->job;
    if (job->killed)
        return lb_fail(&asked->error, "job %u has ended", job->id);
    if (job->debugger)
        return lb_fail(&asked->error, "job %u has a debugger already; quit that one", job->id);
    if (!job->ticket.partition)
        return lb_fail(&asked->error, "job %u is still queued; wait until it runs", job->id);
    job->debugger = asked->peer;
    return true;
}

static bool on_want(request *asked)
{
    lb_job *job = asked->job;
    const json_t *ranks = json_object_get(asked->message, "ranks");
    bool was_frozen = job->may_run && job->stage != LB_STAGE_ON;
    job->may_run = false;
    for (uint32_t rank = 0; rank < job->size; rank++)
        job->may_run |= job->ranks[rank].wanted = json_is_true(json_array_get(ranks, rank));
    if (!job->may_run)
        job->remind_at = LB_NEVER;
    if (!job->may_run && was_frozen) /* A function that the user calls may need the clock. */
        lb_switch_repeat(asked->scheduler, job);
    lb_watch_forget(job);
    return true;
}

static bool on_remind(request *asked)
{
    asked->job->remind_at =
        lb_job_run_time(asked->scheduler, asked->job) + lb_json_integer(asked->message, "after");
    return true;
}

static const struct {
    const char *op;
    bool (*take)(request *asked);
    bool needs_job;
} handlers[] = {
    {"submit", on_submit, false},  {"jobs", on_jobs, false},     {"settings", on_settings, false},
    {"suspend", on_suspend, true}, {"resume", on_suspend, true}, {"signal", on_signal, true},
    {"cancel", on_cancel, true},   {"ended", on_ended, true},    {"attach", on_attach, true},
    {"want", on_want, true},       {"remind", on_remind, true},
};

static bool dispatch(request *asked)
{
    long long id = lb_json_integer(asked->message, "job");
    asked->job = lb_job_find(asked->scheduler, id);
    for (size_t i = 0; i < LB_COUNT(handlers); i++) {
        if (strcmp(handlers[i].op, lb_json_text(asked->message, "op")) != 0)
            continue;
        if (asked->job || !handlers[i].needs_job)
            return handlers[i].take(asked);
        if (id > 0 && id <= asked->scheduler->last_job)
            return lb_fail(&asked->error, "job %lld has ended", id);
        return lb_bad_input(&asked->error, "there is no job %lld; `lambdabed jobs` lists them", id);
    }
    return lb_fail(&asked->error, "another version of lambdabed started the cluster; use that one");
}

void lb_take_request(lb_scheduler *scheduler, void *peer, const json_t *message)
{
    request asked = {.scheduler = scheduler, .peer = peer, .message = message};
    if (!dispatch(&asked))
        lb_tell(scheduler, peer, lb_reply_from_error(&asked.error));
}

void lb_lose_client(lb_scheduler *scheduler, void *peer)
{
    lb_job *job = NULL;
    TAILQ_FOREACH (job, &scheduler->jobs, next) {
        if (job->canceller == peer)
            job->canceller = NULL;
        if (job->front_end == peer) {
            job->front_end = NULL;
            lb_job_kill(scheduler, job);
        }
        if (job->debugger == peer) {
            job->debugger = NULL;
            job->attached = job->may_run = false;
            job->remind_at = LB_NEVER;
            lb_switch_repeat(scheduler, job);
        }
    }
}
