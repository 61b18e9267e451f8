/* What the hosts' daemons report. */
#include <signal.h>
#include <string.h>

#include "common/memory.h"
#include "scheduler/head/state.h"

#define OWN_FAILURE 125

/* NULL for a process that the job has spawned. */
static lb_rank *rank_of(const lb_job *job, const json_t *message)
{
    uint64_t rank = (uint64_t)lb_json_integer(message, "rank");
    return rank < job->size ? &job->ranks[rank] : NULL;
}

static json_t *answer(const lb_job *job, lb_service service)
{
    return lb_gang_with(lb_gang_message("answer", job->id), "{si}", "service", service);
}

static void on_joined(lb_scheduler *scheduler, lb_job *job, uint32_t host, const json_t *message)
{
    lb_rank *rank = rank_of(job, message);
    job->outposts[host].processes++;
    job->has_spawned |= !rank || rank->process;
    if (rank && !rank->process) {
        rank->process = (pid_t)lb_json_integer(message, "process");
        job->joined++;
    }
    if (job->killed)
        lb_job_signal(scheduler, job, SIGKILL);
    else if (job->stage != LB_STAGE_OFF)
        lb_switch_repeat(scheduler, job);
}

static void on_left(lb_scheduler *scheduler, lb_job *job, uint32_t host, const json_t *message)
{
    lb_rank *rank = rank_of(job, message);
    job->outposts[host].processes--;
    if (rank)
        rank->left = true;
    job->needs_input = false;
    lb_watch_forget(job);
    if (job->joined == job->size && lb_job_processes(scheduler, job) == 0)
        lb_job_kill(scheduler, job);
}

/* The turn ends before the callers go on. */
static void yield(lb_scheduler *scheduler, lb_job *job, lb_service service)
{
    job->ticket.until = 0;
    lb_switch_jobs(scheduler);
    lb_tell_hosts(scheduler, job, answer(job, service));
}

/* Those that are held get their answer when a debugger has come. */
static void on_call(lb_scheduler *scheduler, lb_job *job, uint32_t host, const json_t *message)
{
    lb_service service = (lb_service)lb_json_integer(message, "service");
    lb_rank *rank = rank_of(job, message);
    bool may_hold = rank && !job->debugger;
    bool holds_crash = service == LB_SERVICE_CRASH && may_hold && job->hold_wanted == LB_HOLD_CRASH;
    if (rank && (service == LB_SERVICE_START || holds_crash)) {
        rank->process = (pid_t)lb_json_integer(message, "process");
        rank->thread = (pid_t)lb_json_integer(message, "thread");
    }
    if (service == LB_SERVICE_INPUT) {
        job->needs_input = true;
    } else if (service == LB_SERVICE_YIELD) {
        yield(scheduler, job, service);
    } else if (service == LB_SERVICE_START && may_hold && !job->has_spawned) {
        if (++job->callers[service] >= job->size) {
            lb_watch_restart(scheduler, job);
            yield(scheduler, job, service);
        }
    } else if (service == LB_SERVICE_MAIN && may_hold && job->hold_wanted == LB_HOLD_START) {
        if (++job->callers[service] == job->size)
            lb_job_hold(scheduler, job, LB_HOLD_START, json_object());
    } else if (holds_crash) {
        if (!job->held)
            lb_job_hold(scheduler, job, LB_HOLD_CRASH,
                        json_pack("{sO sO}", "rank", json_object_get(message, "rank"), "signal",
                                  json_object_get(message, "argument")));
    } else {
        job->callers[LB_SERVICE_START] += service == LB_SERVICE_START;
        lb_tell(scheduler, scheduler->daemons[host], answer(job, service));
    }
}

static void on_input(lb_scheduler *scheduler, lb_job *job, uint32_t host, const json_t *message)
{
    (void)scheduler, (void)host, (void)message;
    job->needs_input = false;
    lb_watch_forget(job);
}

static void on_probed(lb_scheduler *scheduler, lb_job *job, uint32_t host, const json_t *message)
{
    (void)scheduler;
    lb_watch_take(job, host, message);
}

static const struct {
    const char *op;
    void (*take)(lb_scheduler *scheduler, lb_job *job, uint32_t host, const json_t *message);
} handlers[] = {{"joined", on_joined}, {"left", on_left},     {"call", on_call},
                {"input", on_input},   {"probed", on_probed}, {"flight", lb_switch_take_flight}};

void lb_take_news(lb_scheduler *scheduler, uint32_t host, const json_t *message)
{
    uint32_t id = (uint32_t)lb_json_integer(message, "job");
    lb_job *job = lb_job_find(scheduler, id);
    if (!job)
        lb_tell(scheduler, scheduler->daemons[host],
                lb_gang_with(lb_gang_message("signal", id), "{si}", "number", SIGKILL));
    for (size_t i = 0; job && i < LB_COUNT(handlers); i++)
        if (strcmp(handlers[i].op, lb_json_text(message, "op")) == 0)
            handlers[i].take(scheduler, job, host, message);
}

/* Its ranks have died with it. */
void lb_lose_host(lb_scheduler *scheduler, uint32_t host)
{
    scheduler->daemons[host] = NULL;
    lb_job *job = NULL;
    TAILQ_FOREACH (job, &scheduler->jobs, next) {
        if (!job->outposts[host].processes)
            continue;
        job->outposts[host].processes = 0;
        lb_tell(scheduler, job->front_end,
                lb_gang_with(
                    lb_gang_message("end", job->id), "{ss++ si}", "why",
                    "has failed: the scheduler's daemon on ", scheduler->topology->nodes[host].name,
                    " has died. It is started again; submit the job anew", "status", OWN_FAILURE));
        lb_job_kill(scheduler, job);
    }
}
