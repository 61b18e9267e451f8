#include "scheduler/head/requests.h"

#include <signal.h>

#include "common/log.h"
#include "common/membership.h"
#include "common/memory.h"
#include "common/process.h"
#include "scheduler/head/deadlock_detection.h"
#include "scheduler/head/jobs.h"
#include "scheduler/head/switching.h"

typedef struct {
    lb_scheduler *scheduler;
    void *peer;
    lb_sender sender;
    const lb_gang_message *message;
    lb_head_job *job; /* the one that it names, if any */
    lb_error error;
} request;

static bool reply(const request *asked, const lb_gang_message *message)
{
    lb_scheduler_send(asked->scheduler, asked->peer, message);
    return true;
}

static bool is_members(const request *asked)
{
    return asked->sender.role == LB_SENDER_MEMBER;
}

/* Of one user, or with LB_NO_USER of all. */
static size_t count_jobs(const lb_scheduler *scheduler, uid_t user)
{
    size_t count = 0;
    const lb_head_job *job = NULL;
    TAILQ_FOREACH (job, &scheduler->jobs, next)
        count += !job->killed && (user == LB_NO_USER || user == job->record.user);
    return count;
}

static bool on_submit(request *asked)
{
    lb_scheduler *scheduler = asked->scheduler;
    const lb_topology *topology = scheduler->topology;
    uint32_t size = asked->message->submit.ranks;
    if (size < 1 || size > topology->host_count * topology->slots)
        return lb_bad_input(&asked->error,
                            "a job of %u ranks does not fit: %s has %u hosts with %u slot%s each; "
                            "lower -n, or raise `slots` in the topology",
                            size, topology->name, topology->host_count, topology->slots,
                            topology->slots == 1 ? "" : "s");
    if (count_jobs(scheduler, LB_NO_USER) >= LB_MAX_JOBS)
        return lb_fail(&asked->error, "the cluster has %d jobs; wait until one has ended",
                       LB_MAX_JOBS);
    uid_t user =
        asked->sender.role == LB_SENDER_TRUSTED ? asked->message->submit.user : asked->sender.user;
    if (is_members(asked) && count_jobs(scheduler, user) >= LB_MAX_JOBS_OF_MEMBER)
        return lb_fail(&asked->error,
                       "a member of a class may have %d jobs at a time; wait until one of yours "
                       "has ended, or cancel it",
                       LB_MAX_JOBS_OF_MEMBER);
    lb_head_job *job = lb_job_new(scheduler, user, size, asked->message->submit.command);
    job->front_end = asked->peer;
    job->hold_wanted = asked->message->submit.hold;
    return reply(asked, LB_GANG_MESSAGE(LB_GANG_DONE, job->id));
}

static bool on_list(request *asked)
{
    lb_gang_job_record *all = NULL;
    size_t count = 0;
    const lb_head_job *job = NULL;
    TAILQ_FOREACH (job, &asked->scheduler->jobs, next) {
        if (job->killed && !lb_job_processes(asked->scheduler, job))
            continue;
        all = lb_grown(all, count, sizeof *all);
        all[count] = lb_job_describe(asked->scheduler, job);
        if (is_members(asked) && job->record.user != asked->sender.user) {
            all[count].command = NULL;
            all[count].exit_status = LB_GANG_UNKNOWN;
        }
        count++;
    }
    reply(asked, LB_GANG_MESSAGE(LB_GANG_JOBS, 0, .jobs = {all, count}));
    free(all);
    return true;
}

static bool on_configure(request *asked)
{
    lb_scheduler *scheduler = asked->scheduler;
    lb_gang_settings fresh = scheduler->settings;
    if (!lb_gang_settings_parse(asked->message->configure.policy, asked->message->configure.quantum,
                                &fresh, &asked->error))
        return false;
    bool changes =
        fresh.policy != scheduler->settings.policy || fresh.quantum != scheduler->settings.quantum;
    if (changes && is_members(asked))
        return lb_refuse_member("change the scheduler's settings", &asked->error);
    if (changes && count_jobs(scheduler, LB_NO_USER) > 0)
        return lb_fail(&asked->error, "a job keeps the settings that it was submitted under; wait "
                                      "until `lambdabed jobs` lists none, or cancel them");
    scheduler->settings = fresh;
    if (changes)
        scheduler->io.record(scheduler->io.context, (lb_history_entry){.settings = &fresh});
    return reply(asked, LB_GANG_MESSAGE(LB_GANG_SETTINGS, 0, .settings = fresh));
}

static bool on_suspend_or_resume(request *asked)
{
    asked->job->suspended = asked->message->op == LB_GANG_SUSPEND;
    return true;
}

/* Only ranks that get time slices can act on a signal, so others are killed at once. */
static void end_by_signal(lb_scheduler *scheduler, lb_head_job *job, int number, const char *why)
{
    job->needs_input = false;
    bool can_act = lb_job_is_runnable(job) && job->slices && !job->debugger;
    lb_scheduler_send(
        scheduler, job->front_end,
        LB_GANG_MESSAGE(LB_GANG_END, job->id, .end = {why, LB_EXIT_SIGNAL + number, can_act}));
    if (can_act)
        lb_job_signal(scheduler, job, number);
    else
        lb_job_kill(scheduler, job);
}

static bool on_signal(request *asked)
{
    if (asked->message->signal.ends)
        end_by_signal(asked->scheduler, asked->job, asked->message->signal.number, NULL);
    else
        lb_job_signal(asked->scheduler, asked->job, asked->message->signal.number);
    return true;
}

static bool on_cancel(request *asked)
{
    lb_head_job *job = asked->job;
    if (job->canceller)
        return lb_fail(&asked->error, "job %u is being cancelled already", job->id);
    job->canceller = asked->peer;
    if (job->killed)
        return true;
    job->kill_at = asked->scheduler->now + LB_SHUTDOWN_GRACE;
    end_by_signal(asked->scheduler, job, SIGTERM, "was cancelled");
    return true;
}

/* The job may have been killed and recorded before, without its status. */
static bool on_ended(request *asked)
{
    asked->job->record.exit_status = asked->message->ended.status;
    lb_job_kill(asked->scheduler, asked->job);
    lb_job_write_history(asked->scheduler, asked->job);
    return reply(asked, LB_GANG_MESSAGE(LB_GANG_DONE, asked->job->id));
}

static bool on_attach(request *asked)
{
    lb_head_job *job = asked->job;
    if (job->killed)
        return lb_fail(&asked->error, "job %u has ended", job->id);
    if (job->debugger)
        return lb_fail(&asked->error, "job %u has a debugger already; quit that one", job->id);
    if (!job->entry.partition)
        return lb_fail(&asked->error, "job %u is still queued; wait until it runs", job->id);
    job->debugger = asked->peer;
    return true;
}

static bool on_running(request *asked)
{
    lb_head_job *job = asked->job;
    bool was_frozen = job->debugger_runs && job->stage != LB_STAGE_ON;
    job->debugger_runs = false;
    for (uint32_t rank = 0; rank < job->size; rank++) {
        bool runs = rank < asked->message->running.count && asked->message->running.ranks[rank];
        job->ranks[rank].is_run_by_debugger = runs;
        job->debugger_runs |= runs;
    }
    if (!job->debugger_runs)
        job->remind_at = LB_NEVER;
    /* Stopped ranks are thawed, for a function that the user calls in one may need the clock. */
    if (!job->debugger_runs && was_frozen)
        lb_switch_announce(asked->scheduler, job);
    lb_detector_reset(job);
    return true;
}

static bool on_remind(request *asked)
{
    asked->job->remind_at =
        lb_job_run_time(asked->scheduler, asked->job) + asked->message->remind.after;
    return true;
}

static bool on_sync(request *asked)
{
    return reply(asked, asked->message);
}

static const struct {
    bool (*take)(request *asked);
    bool needs_job;
} handlers[LB_GANG_OP_COUNT] = {
    [LB_GANG_SUBMIT] = {on_submit, false},
    [LB_GANG_LIST] = {on_list, false},
    [LB_GANG_CONFIGURE] = {on_configure, false},
    [LB_GANG_SYNC] = {on_sync, false},
    [LB_GANG_SUSPEND] = {on_suspend_or_resume, true},
    [LB_GANG_RESUME] = {on_suspend_or_resume, true},
    [LB_GANG_SIGNAL] = {on_signal, true},
    [LB_GANG_CANCEL] = {on_cancel, true},
    [LB_GANG_ENDED] = {on_ended, true},
    [LB_GANG_ATTACH] = {on_attach, true},
    [LB_GANG_RUNNING] = {on_running, true},
    [LB_GANG_REMIND] = {on_remind, true},
};

/* A class's owner may cancel any job. A debugger would run as the owner, whom the kernel does not
 * let trace a member's ranks. */
static bool check_rights(request *asked)
{
    const lb_gang_job_record *job = &asked->job->record;
    bool cancels = asked->message->op == LB_GANG_CANCEL;
    if (asked->sender.role == LB_SENDER_TRUSTED || asked->sender.user == job->user ||
        (asked->sender.role == LB_SENDER_OWNER && cancels))
        return true;
    return lb_fail(&asked->error, "job %u belongs to user %u; ask them%s", job->id, job->user,
                   cancels ? ", or the cluster's owner" : "");
}

static bool dispatch(request *asked)
{
    lb_gang_op op = asked->message->op;
    uint32_t id = asked->message->job;
    if (!handlers[op].take)
        return lb_fail(&asked->error, "'%s' is not a request to the scheduler",
                       lb_gang_op_name(op));
    if (!handlers[op].needs_job)
        return handlers[op].take(asked);
    if (asked->job)
        return check_rights(asked) && handlers[op].take(asked);
    if (id > 0 && id <= asked->scheduler->last_job)
        return lb_fail(&asked->error, "job %u has ended", id);
    return lb_bad_input(&asked->error, "there is no job %u; `lambdabed jobs` lists them", id);
}

void lb_scheduler_take_request(lb_scheduler *scheduler, void *peer, lb_sender sender,
                               const lb_gang_message *message)
{
    request asked = {scheduler, peer, sender, message, .job = lb_job_find(scheduler, message->job)};
    if (dispatch(&asked))
        return;
    lb_info("'%s' is refused: %s", lb_gang_op_name(message->op), asked.error.text);
    reply(&asked, LB_GANG_MESSAGE(LB_GANG_REFUSED, message->job, .refused = asked.error));
}

void lb_scheduler_lose_client(lb_scheduler *scheduler, void *peer)
{
    lb_head_job *job = NULL;
    TAILQ_FOREACH (job, &scheduler->jobs, next) {
        if (job->canceller == peer)
            job->canceller = NULL;
        if (job->front_end == peer) {
            job->front_end = NULL;
            lb_job_kill(scheduler, job);
        }
        if (job->debugger == peer) {
            job->debugger = NULL;
            job->attached = job->debugger_runs = false;
            job->remind_at = LB_NEVER;
            lb_switch_announce(scheduler, job);
        }
    }
}
