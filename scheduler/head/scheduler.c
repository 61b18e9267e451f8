#include "scheduler/head/scheduler.h"

#include <sys/param.h>

#include "common/log.h"
#include "common/memory.h"
#include "scheduler/head/deadlock_detection.h"
#include "scheduler/head/events.h"
#include "scheduler/head/jobs.h"
#include "scheduler/head/requests.h"
#include "scheduler/head/switching.h"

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
    for (lb_head_job *job = TAILQ_FIRST(&scheduler->jobs), *next = NULL; job; job = next) {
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

void lb_scheduler_receive(lb_scheduler *scheduler, void *peer, lb_sender sender,
                          const lb_gang_message *message, lb_time now)
{
    scheduler->now = now;
    uint32_t host = host_of(scheduler, peer);
    if (message->op == LB_GANG_HELLO && sender.role == LB_SENDER_TRUSTED &&
        message->hello.host < scheduler->topology->host_count) {
        lb_info("the daemon of host %u has connected", message->hello.host);
        lb_scheduler_lose_host(scheduler, message->hello.host); /* It may replace an earlier one. */
        scheduler->daemons[message->hello.host] = peer;
    } else if (host != LB_NO_NODE) {
        lb_scheduler_take_event(scheduler, host, message);
    } else {
        lb_scheduler_take_request(scheduler, peer, sender, message);
    }
}

void lb_scheduler_lose(lb_scheduler *scheduler, void *peer, lb_time now)
{
    scheduler->now = now;
    uint32_t host = host_of(scheduler, peer);
    if (host != LB_NO_NODE)
        lb_scheduler_lose_host(scheduler, host);
    else
        lb_scheduler_lose_client(scheduler, peer);
}

/* From here on the debugger alone stops and resumes the ranks, so their open calls are answered. */
static void hand_to_debugger(lb_scheduler *scheduler, lb_head_job *job)
{
    lb_gang_process *ranks = lb_calloc(job->size, sizeof *ranks);
    for (uint32_t i = 0; i < job->size; i++) {
        const lb_head_rank *rank = &job->ranks[i];
        ranks[i] = (lb_gang_process){rank->left ? 0 : rank->process, rank->thread};
    }
    lb_scheduler_send(
        scheduler, job->debugger,
        LB_GANG_MESSAGE(LB_GANG_ATTACHED, job->id, .attached = {ranks, job->size, job->held}));
    free(ranks);
    job->held = (lb_gang_held){.reason = LB_HOLD_NONE};
    job->hold_wanted = LB_HOLD_NONE;
    job->attached = true;
    job->needs_input = false;
    for (lb_service service = LB_SERVICE_MAIN; service <= LB_SERVICE_MPI_ERROR; service++)
        lb_job_command(scheduler, job,
                       LB_GANG_MESSAGE(LB_GANG_ANSWER, job->id, .answer.service = service));
}

/* A job whose processes are gone is kept as long as its front end or its debugger is connected. */
static void reap(lb_scheduler *scheduler, lb_head_job *job)
{
    if (!job->killed || lb_job_processes(scheduler, job) > 0)
        return;
    lb_scheduler_send(scheduler, job->canceller, LB_GANG_MESSAGE(LB_GANG_DONE, job->id));
    job->canceller = NULL;
    if (!job->front_end && !job->debugger)
        lb_job_free(scheduler, job);
}

/* Returns when to call it again. */
static lb_time remind_debugger(lb_scheduler *scheduler, lb_head_job *job)
{
    if (job->remind_at == LB_NEVER)
        return LB_NEVER;
    lb_time left = job->remind_at - lb_job_run_time(scheduler, job);
    if (left > 0)
        return job->stage == LB_STAGE_ON ? scheduler->now + left : LB_NEVER;
    lb_scheduler_send(scheduler, job->debugger, LB_GANG_MESSAGE(LB_GANG_REMINDER, job->id));
    return job->remind_at = LB_NEVER;
}

lb_time lb_scheduler_step(lb_scheduler *scheduler, lb_time now)
{
    scheduler->now = now;
    lb_time due = LB_NEVER;
    for (lb_head_job *job = TAILQ_FIRST(&scheduler->jobs), *next = NULL; job; job = next) {
        next = TAILQ_NEXT(job, next);
        if (now >= job->kill_at)
            lb_job_kill(scheduler, job);
        lb_time again = lb_detector_step(scheduler, job);
        due = MIN(due, MIN(again, job->kill_at));
        reap(scheduler, job);
    }
    lb_head_job *job = NULL;
    TAILQ_FOREACH (job, &scheduler->jobs, next) {
        if (!job->killed && !job->entry.partition)
            lb_job_place(scheduler, job);
        if (!job->killed && !job->entry.partition)
            break; /* first come, first served */
    }
    lb_time again = lb_switch_jobs(scheduler);
    TAILQ_FOREACH (job, &scheduler->jobs, next) {
        lb_time reminder = remind_debugger(scheduler, job);
        due = MIN(due, reminder);
        if (job->debugger && !job->attached && !job->killed && job->joined == job->size &&
            job->stage == LB_STAGE_OFF)
            hand_to_debugger(scheduler, job);
    }
    return MIN(due, again);
}
