#include "scheduler/head/events.h"

#include <signal.h>

#include "common/memory.h"
#include "common/process.h"
#include "scheduler/head/deadlock_detection.h"
#include "scheduler/head/jobs.h"
#include "scheduler/head/switching.h"

/* NULL for a process that the job has spawned. */
static lb_head_rank *rank_of(const lb_head_job *job, int32_t rank)
{
    return (uint32_t)rank < job->size ? &job->ranks[rank] : NULL;
}

static void on_joined(lb_scheduler *scheduler, lb_head_job *job, uint32_t host,
                      const lb_gang_message *event)
{
    lb_head_rank *rank = rank_of(job, event->joined.rank);
    job->hosts[host].processes++;
    job->has_spawned |= !rank || rank->process;
    if (rank && !rank->process) {
        rank->process = event->joined.process;
        job->joined++;
    }
    if (job->killed)
        lb_job_signal(scheduler, job, SIGKILL);
    else if (job->stage != LB_STAGE_OFF)
        lb_switch_announce(scheduler, job);
}

static void on_left(lb_scheduler *scheduler, lb_head_job *job, uint32_t host,
                    const lb_gang_message *event)
{
    lb_head_rank *rank = rank_of(job, event->left.rank);
    job->hosts[host].processes--;
    if (rank)
        rank->left = true;
    job->needs_input = false;
    lb_detector_reset(job);
    if (job->joined == job->size && lb_job_processes(scheduler, job) == 0)
        lb_job_kill(scheduler, job);
}

/* The slice ends before the callers are answered, so they go on in the next one. */
static void yield(lb_scheduler *scheduler, lb_head_job *job, lb_service service)
{
    job->entry.until = 0;
    lb_switch_jobs(scheduler);
    lb_job_command(scheduler, job,
                   LB_GANG_MESSAGE(LB_GANG_ANSWER, job->id, .answer.service = service));
}

/* The callers in a job that is held are answered when a debugger attaches. A call for input is
 * answered by the host's daemon. */
static void on_call(lb_scheduler *scheduler, lb_head_job *job, uint32_t host,
                    const lb_gang_message *event)
{
    lb_service service = event->call.service;
    lb_head_rank *rank = rank_of(job, event->call.rank);
    bool may_hold = rank && !job->debugger;
    bool is_error = service == LB_SERVICE_MPI_ERROR;
    bool holds_crash =
        (service == LB_SERVICE_CRASH || is_error) && may_hold && job->hold_wanted == LB_HOLD_CRASH;
    if (rank && (service == LB_SERVICE_START || holds_crash)) {
        rank->process = event->call.process;
        rank->thread = event->call.thread;
    }
    if (service == LB_SERVICE_INPUT) {
        job->needs_input = true;
    } else if (service == LB_SERVICE_YIELD) {
        yield(scheduler, job, service);
    } else if (service == LB_SERVICE_START && may_hold && !job->has_spawned) {
        if (++job->arrivals[service] >= job->size) {
            lb_detector_restart(scheduler, job);
            yield(scheduler, job, service);
        }
    } else if (service == LB_SERVICE_MAIN && may_hold && job->hold_wanted == LB_HOLD_START) {
        if (++job->arrivals[service] == job->size)
            lb_job_hold(scheduler, job, (lb_gang_held){.reason = LB_HOLD_START});
    } else if (holds_crash) {
        if (!job->held.reason)
            lb_job_hold(scheduler, job,
                        (lb_gang_held){.reason = is_error ? LB_HOLD_MPI_ERROR : LB_HOLD_CRASH,
                                       .rank = event->call.rank,
                                       .signal = event->call.argument});
    } else {
        job->arrivals[LB_SERVICE_START] += service == LB_SERVICE_START;
        lb_scheduler_send(scheduler, scheduler->daemons[host],
                          LB_GANG_MESSAGE(LB_GANG_ANSWER, job->id, .answer.service = service));
    }
}

static void on_input(lb_scheduler *scheduler, lb_head_job *job, uint32_t host,
                     const lb_gang_message *event)
{
    (void)scheduler, (void)host, (void)event;
    job->needs_input = false;
    lb_detector_reset(job);
}

typedef void handler(lb_scheduler *scheduler, lb_head_job *job, uint32_t host,
                     const lb_gang_message *event);

static handler *const handlers[LB_GANG_OP_COUNT] = {
    [LB_GANG_JOINED] = on_joined,
    [LB_GANG_LEFT] = on_left,
    [LB_GANG_CALL] = on_call,
    [LB_GANG_INPUT] = on_input,
    [LB_GANG_FLIGHT] = lb_switch_take_flight,
    [LB_GANG_PROBED] = lb_detector_take,
};

/* Processes of a job that no longer exists are killed. */
void lb_scheduler_take_event(lb_scheduler *scheduler, uint32_t host, const lb_gang_message *event)
{
    lb_head_job *job = lb_job_find(scheduler, event->job);
    if (!job)
        lb_scheduler_send(scheduler, scheduler->daemons[host],
                          LB_GANG_MESSAGE(LB_GANG_SIGNAL, event->job, .signal.number = SIGKILL));
    else if (handlers[event->op])
        handlers[event->op](scheduler, job, host, event);
}

void lb_scheduler_lose_host(lb_scheduler *scheduler, uint32_t host)
{
    scheduler->daemons[host] = NULL;
    char *why = lb_format("has failed: the scheduler's daemon on %s has died. It is started again; "
                          "submit the job anew",
                          scheduler->topology->nodes[host].name);
    lb_head_job *job = NULL;
    TAILQ_FOREACH (job, &scheduler->jobs, next) {
        if (!job->hosts[host].processes)
            continue;
        job->hosts[host].processes = 0;
        lb_scheduler_send(
            scheduler, job->front_end,
            LB_GANG_MESSAGE(LB_GANG_END, job->id, .end = {why, LB_EXIT_OWN_FAILURE, false}));
        lb_job_kill(scheduler, job);
    }
    free(why);
}
