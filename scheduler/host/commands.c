#include "scheduler/host/commands.h"

#include <signal.h>

#include "common/abi/virtual_time.h"
#include "common/log.h"
#include "scheduler/host/drain.h"
#include "scheduler/host/probe.h"

/* A signal would get in a debugger's way, so traced ranks are frozen on the clock instead. The
 * debugger does not trace processes that the job has spawned. */
static void stop_or_resume(const lb_host_job *job, int number, bool traced, bool frozen)
{
    const lb_host_rank *rank = NULL;
    LIST_FOREACH (rank, &job->ranks, next) {
        if (traced && rank->number != LB_SPAWNED)
            lb_virtual_time()->freeze(rank->leader.pid, frozen);
        else
            kill(-rank->leader.pid, number);
    }
}

static void on_run(lb_host_job *job, const lb_gang_message *command)
{
    lb_time now = lb_now();
    if (!job->running) {
        lb_host_rank *rank = NULL;
        LIST_FOREACH (rank, &job->ranks, next)
            rank->calls.page->paused += now - job->since;
        job->slices++;
        job->since = now;
    }
    job->running = true;
    lb_host_drain_end(job);
    stop_or_resume(job, SIGCONT, command->run.traced, false);
}

/* On the clock the ranks stop at this instant, however long the kernel takes over the signal. */
static void on_stop(lb_host_job *job, const lb_gang_message *command)
{
    lb_time now = lb_now();
    stop_or_resume(job, SIGSTOP, command->stop.traced, command->stop.frozen);
    if (job->running) {
        job->run_time += now - job->since;
        job->since = now;
    }
    job->running = false;
    if (command->stop.drain)
        lb_host_drain_begin(job, command->stop.drain);
    else
        lb_host_drain_end(job);
}

static void on_drained(lb_host_job *job, const lb_gang_message *command)
{
    (void)command;
    lb_host_drain_end(job);
}

static void on_signal(lb_host_job *job, const lb_gang_message *command)
{
    const lb_host_rank *rank = NULL;
    LIST_FOREACH (rank, &job->ranks, next)
        kill(-rank->leader.pid, command->signal.number);
}

static void on_answer(lb_host_job *job, const lb_gang_message *command)
{
    lb_host_rank *rank = NULL;
    LIST_FOREACH (rank, &job->ranks, next)
        lb_host_rank_answer(rank, command->answer.service);
}

static void on_probe(lb_host_job *job, const lb_gang_message *command)
{
    lb_host_job_probe(job, command->probe.number, command->probe.with_flight);
}

static void (*const handlers[LB_GANG_OP_COUNT])(lb_host_job *, const lb_gang_message *) = {
    [LB_GANG_RUN] = on_run,       [LB_GANG_STOP] = on_stop,     [LB_GANG_DRAINED] = on_drained,
    [LB_GANG_SIGNAL] = on_signal, [LB_GANG_ANSWER] = on_answer, [LB_GANG_PROBE] = on_probe,
};

void lb_host_daemon_execute(lb_host_daemon *daemon, const lb_gang_message *command)
{
    lb_debug("'%s' for job %u", lb_gang_op_name(command->op), command->job);
    lb_host_job *job = NULL;
    LIST_FOREACH (job, &daemon->jobs, next)
        if (job->id == command->job && handlers[command->op])
            handlers[command->op](job, command);
}
