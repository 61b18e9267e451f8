#include <string.h>
#include <sys/param.h>

#include "common/memory.h"
#include "scheduler/head/state.h"

lb_scheduler *lb_scheduler_new(const lb_topology *topology, lb_gang_settings settings,
                               uint32_t last_job, lb_scheduler_io io)
{
    lb_scheduler *scheduler = lb_malloc(sizeof *scheduler);
    *scheduler = (lb_scheduler){.topology = topology,
                                .settings = settings,
                                .io = io,
                                .root = lb_partitions_new(topology),
                                .daemons = lb_calloc(topology->host_count, sizeof(void *)),
                                .last_job = last_job};
    TAILQ_INIT(&scheduler->jobs);
    return scheduler;
}

void lb_scheduler_free(lb_scheduler *scheduler)
{
    for (lb_job *job = TAILQ_FIRST(&scheduler->jobs), *next = NULL; job; job = next) {
        next = TAILQ_NEXT(job, next);
        lb_job_free(scheduler, job);
    }
    lb_partitions_free(scheduler->root);
    free(scheduler->daemons);
    free(scheduler);
}

static uint32_t host_of(const lb_scheduler *scheduler, const void *peer)
{
    for (uint32_t host = 0; host < scheduler->topology->host_count; host++)
        if (scheduler->daemons[host] == peer)
            return host;
    return LB_NO_NODE;
}

void lb_scheduler_receive(lb_scheduler *scheduler, void *peer, const json_t *message, lb_time now)
{
    scheduler->now = now;
    uint64_t named = (uint64_t)lb_json_integer(message, "host");
    if (strcmp(lb_json_text(message, "op"), "hello") == 0 &&
        named < scheduler->topology->host_count) {
        lb_lose_host(scheduler, (uint32_t)named);
        scheduler->daemons[named] = peer;
    } else if (host_of(scheduler, peer) != LB_NO_NODE) {
        lb_take_news(scheduler, host_of(scheduler, peer), message);
    } else {
        lb_take_request(scheduler, peer, message);
    }
}

void lb_scheduler_lose(lb_scheduler *scheduler, void *peer, lb_time now)
{
    scheduler->now = now;
    if (host_of(scheduler, peer) != LB_NO_NODE)
        lb_lose_host(scheduler, host_of(scheduler, peer));
    else
        lb_lose_client(scheduler, peer);
}

/* From here on the debugger alone stops and resumes the ranks, so no call may keep one. */
static void hand_over(lb_scheduler *scheduler, lb_job *job)
{
    json_t *ranks = json_array();
    for (const lb_rank *rank = job->ranks; rank < job->ranks + job->size; rank++)
        json_array_append_new(ranks,
                              json_pack("[ii]", rank->left ? 0 : rank->process, rank->thread));
    lb_tell(
        scheduler, job->debugger,
        lb_gang_with(job->held ? job->held : json_object(), "{sb so}", "ok", true, "ranks", ranks));
    job->held = NULL;
    job->hold_wanted = LB_HOLD_NONE;
    job->attached = true;
    job->needs_input = false;
    for (int service = LB_SERVICE_MAIN; service <= LB_SERVICE_CRASH; service++)
        lb_tell_hosts(scheduler, job,
                      lb_gang_with(lb_gang_message("answer", job->id), "{si}", "service", service));
}

static void bury(lb_scheduler *scheduler, lb_job *job)
{
    if (!job->killed || lb_job_processes(scheduler, job) > 0)
        return;
    lb_tell(scheduler, job->canceller, json_pack("{sb}", "ok", true));
    job->canceller = NULL;
    if (!job->front_end && !job->debugger)
        lb_job_free(scheduler, job);
}

/* Returns when to call it again. */
static lb_time remind_debugger(lb_scheduler *scheduler, lb_job *job)
{
    if (job->remind_at == LB_NEVER)
        return LB_NEVER;
    lb_time left = job->remind_at - lb_job_run_time(scheduler, job);
    if (left > 0)
        return job->stage == LB_STAGE_ON ? scheduler->now + left : LB_NEVER;
    lb_tell(scheduler, job->debugger, lb_gang_message("reminder", job->id));
    return job->remind_at = LB_NEVER;
}

lb_time lb_scheduler_step(lb_scheduler *scheduler, lb_time now)
{
    scheduler->now = now;
    lb_time due = LB_NEVER;
    for (lb_job *job = TAILQ_FIRST(&scheduler->jobs), *next = NULL; job; job = next) {
        next = TAILQ_NEXT(job, next);
        if (now >= job->kill_at)
            lb_job_kill(scheduler, job);
        lb_time again = lb_watch_job(scheduler, job);
        due = MIN(due, MIN(again, job->kill_at));
        bury(scheduler, job);
    }
    lb_job *job = NULL;
    TAILQ_FOREACH (job, &scheduler->jobs, next) {
        if (!job->killed && !job->ticket.partition)
            lb_job_place(scheduler, job);
        if (!job->killed && !job->ticket.partition)
            break; /* first come, first served */
    }
    lb_time again = lb_switch_jobs(scheduler);
    TAILQ_FOREACH (job, &scheduler->jobs, next) {
        lb_time reminder = remind_debugger(scheduler, job);
        due = MIN(due, reminder);
        if (job->debugger && !job->attached && !job->killed && job->joined == job->size &&
            job->stage == LB_STAGE_OFF)
            hand_over(scheduler, job);
    }
    return MIN(due, again);
}
