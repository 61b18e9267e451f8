#include "scheduler/head/state.h"

#include "common/log.h"

void lb_scheduler_send(const lb_scheduler *scheduler, void *peer, const lb_gang_message *message)
{
    if (peer)
        scheduler->io.send(scheduler->io.context, peer, message);
}

void lb_job_command(const lb_scheduler *scheduler, const lb_head_job *job,
                    const lb_gang_message *command)
{
    for (uint32_t host = 0; host < scheduler->topology->host_count; host++)
        if (job->hosts[host].processes)
            lb_scheduler_send(scheduler, scheduler->daemons[host], command);
}

lb_head_job *lb_job_find(const lb_scheduler *scheduler, uint32_t id)
{
    lb_head_job *job = NULL;
    TAILQ_FOREACH (job, &scheduler->jobs, next)
        if (job->id == id)
            break;
    return job;
}

bool lb_job_is_runnable(const lb_head_job *job)
{
    return job->joined == job->size && !job->killed && !job->suspended &&
           (job->debugger ? job->debugger_runs : !job->held.reason && !job->needs_input);
}

uint32_t lb_job_processes(const lb_scheduler *scheduler, const lb_head_job *job)
{
    uint32_t count = 0;
    for (uint32_t host = 0; host < scheduler->topology->host_count; host++)
        count += job->hosts[host].processes;
    return count;
}

lb_time lb_job_run_time(const lb_scheduler *scheduler, const lb_head_job *job)
{
    return job->run_time + (job->stage == LB_STAGE_ON ? scheduler->now - job->since : 0);
}

static const char *state_of(const lb_head_job *job)
{
    if (job->killed)
        return "ending";
    if (job->joined < job->size)
        return job->entry.partition ? "starting" : "queued";
    if (job->stage == LB_STAGE_ON)
        return "running";
    if (lb_job_is_runnable(job))
        return "waiting";
    return job->suspended ? "suspended" : job->debugger || job->held.reason ? "debugged" : "input";
}

lb_gang_job_record lb_job_describe(const lb_scheduler *scheduler, const lb_head_job *job)
{
    lb_gang_job_record record = job->record;
    record.state = state_of(job);
    record.slices = job->slices;
    record.run_time = lb_job_run_time(scheduler, job);
    return record;
}

void lb_job_write_history(const lb_scheduler *scheduler, const lb_head_job *job)
{
    lb_gang_job_record record = lb_job_describe(scheduler, job);
    lb_info("job %u is %s", job->id, record.state);
    record.state = NULL;
    scheduler->io.record(scheduler->io.context, (lb_history_entry){.job = &record});
}

void lb_job_hold(const lb_scheduler *scheduler, lb_head_job *job, lb_gang_held held)
{
    lb_info("job %u is held for a debugger", job->id);
    job->held = held;
    lb_scheduler_send(scheduler, job->front_end,
                      LB_GANG_MESSAGE(LB_GANG_HELD, job->id, .held = held));
}
