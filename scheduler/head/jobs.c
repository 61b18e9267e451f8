/* A job's life. */
#include <signal.h>

#include "common/memory.h"
#include "scheduler/head/state.h"

void lb_tell(const lb_scheduler *scheduler, void *peer, json_t *message)
{
    if (peer)
        scheduler->io.send(scheduler->io.context, peer, message);
    else
        json_decref(message);
}

void lb_tell_hosts(const lb_scheduler *scheduler, const lb_job *job, json_t *order)
{
    for (uint32_t host = 0; host < scheduler->topology->host_count; host++)
        if (job->outposts[host].processes)
            lb_tell(scheduler, scheduler->daemons[host], json_incref(order));
    json_decref(order);
}

lb_job *lb_job_new(lb_scheduler *scheduler, uint32_t size, const char *command)
{
    lb_job *job = lb_malloc(sizeof *job);
    *job = (lb_job){.id = ++scheduler->last_job,
                    .size = size,
                    .ranks = lb_calloc(size, sizeof(lb_rank)),
                    .outposts = lb_calloc(scheduler->topology->host_count, sizeof(lb_outpost)),
                    .kill_at = LB_NEVER,
                    .remind_at = LB_NEVER};
    job->record = json_pack("{si ss si sn ss sf sI sn sn sn}", "id", (int)job->id, "command",
                            command, "ranks", (int)size, "partition", "policy",
                            lb_policy_name(scheduler->settings.policy), "quantum_seconds",
                            (double)scheduler->settings.quantum / LB_SECOND, "submitted",
                            (json_int_t)scheduler->now, "started", "ended", "exit_status");
    TAILQ_INSERT_TAIL(&scheduler->jobs, job, next);
    lb_job_record(scheduler, job);
    return job;
}

lb_job *lb_job_find(const lb_scheduler *scheduler, int64_t id)
{
    lb_job *job = NULL;
    TAILQ_FOREACH (job, &scheduler->jobs, next)
        if (job->id == id)
            break;
    return job;
}

void lb_job_free(lb_scheduler *scheduler, lb_job *job)
{
    lb_ticket_remove(&job->ticket);
    TAILQ_REMOVE(&scheduler->jobs, job, next);
    json_decref(job->record);
    json_decref(job->held);
    json_decref(job->watch.waits);
    free(job->ranks);
    free(job->outposts);
    free(job);
}

static const char *state_of(const lb_job *job)
{
    if (job->killed)
        return "ending";
    if (job->joined < job->size)
        return job->ticket.partition ? "starting" : "queued";
    if (job->stage == LB_STAGE_ON)
        return "running";
    if (lb_job_is_runnable(job))
        return "waiting";
    return job->suspended ? "suspended" : job->debugger || job->held ? "debugged" : "input";
}

lb_time lb_job_run_time(const lb_scheduler *scheduler, const lb_job *job)
{
    return job->ran + (job->stage == LB_STAGE_ON ? scheduler->now - job->since : 0);
}

json_t *lb_job_json(const lb_scheduler *scheduler, const lb_job *job)
{
    lb_time ran = lb_job_run_time(scheduler, job);
    return lb_gang_with(json_copy(job->record), "{ss sI sf}", "state", state_of(job), "turns",
                        (json_int_t)job->turns, "run_seconds", (double)ran / LB_SECOND);
}

void lb_job_record(const lb_scheduler *scheduler, const lb_job *job)
{
    json_t *record = lb_job_json(scheduler, job);
    json_object_del(record, "state");
    scheduler->io.record(scheduler->io.context, record);
}

uint32_t lb_job_processes(const lb_scheduler *scheduler, const lb_job *job)
{
    uint32_t count = 0;
    for (uint32_t host = 0; host < scheduler->topology->host_count; host++)
        count += job->outposts[host].processes;
    return count;
}

bool lb_job_is_runnable(const lb_job *job)
{
    return job->joined == job->size && !job->killed && !job->suspended &&
           (job->debugger ? job->may_run : !job->held && !job->needs_input);
}

void lb_job_place(lb_scheduler *scheduler, lb_job *job)
{
    const lb_topology *topology = scheduler->topology;
    uint32_t hosts = (job->size + topology->slots - 1) / topology->slots;
    uint32_t load = 0;
    lb_partition *partition = lb_partition_choose(scheduler->root, hosts, &load);
    if (scheduler->settings.policy == LB_POLICY_FCFS && load > 0)
        return;
    lb_ticket_add(&job->ticket, partition);
    json_t *names = json_array();
    for (uint32_t i = 0; i < partition->count; i++)
        json_array_append_new(names, json_string(topology->nodes[partition->first + i].name));
    json_object_set_new(job->record, "partition", names);
    lb_job_record(scheduler, job);
    lb_tell(scheduler, job->front_end,
            lb_gang_with(lb_gang_message("placed", job->id), "{si si}", "first",
                         (int)partition->first, "count", (int)hosts));
}

void lb_job_hold(lb_scheduler *scheduler, lb_job *job, lb_hold why, json_t *details)
{
    job->held = lb_gang_with(details, "{si}", "hold", why);
    json_t *message = lb_gang_message("held", job->id);
    json_object_update(message, job->held);
    lb_tell(scheduler, job->front_end, message);
}

void lb_job_signal(lb_scheduler *scheduler, lb_job *job, int number)
{
    lb_tell_hosts(scheduler, job,
                  lb_gang_with(lb_gang_message("signal", job->id), "{si}", "number", number));
    job->needs_input = false;
    lb_watch_forget(job);
}

void lb_job_kill(lb_scheduler *scheduler, lb_job *job)
{
    if (job->killed)
        return;
    lb_job_signal(scheduler, job, SIGKILL);
    lb_switch_off(scheduler, job);
    lb_ticket_remove(&job->ticket);
    job->killed = true;
    job->kill_at = LB_NEVER;
    json_object_set_new(job->record, "ended", json_integer(scheduler->now));
    lb_job_record(scheduler, job);
    /* Processes that a debugger traces are gone only when it has seen them die. */
    lb_tell(scheduler, job->debugger, lb_gang_message("end", job->id));
}
