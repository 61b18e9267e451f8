#include "scheduler/head/jobs.h"

#include <assert.h>
#include <signal.h>

#include "common/memory.h"
#include "common/printable.h"
#include "scheduler/head/deadlock_detection.h"
#include "scheduler/head/switching.h"

lb_head_job *lb_job_new(lb_scheduler *scheduler, uid_t user, uint32_t size, const char *command)
{
    lb_head_job *job = lb_malloc(sizeof *job);
    *job = (lb_head_job){.id = ++scheduler->last_job,
                         .size = size,
                         .ranks = lb_calloc(size, sizeof *job->ranks),
                         .hosts = lb_calloc(scheduler->topology->host_count, sizeof *job->hosts),
                         .kill_at = LB_NEVER,
                         .remind_at = LB_NEVER,
                         .detector.waits = {lb_calloc(size, sizeof(char *)), size}};
    job->record = (lb_gang_job_record){.id = job->id,
                                       .ranks = size,
                                       .user = user,
                                       .command = lb_strdup(LB_SHOWN_PATH(command)),
                                       .policy = scheduler->settings.policy,
                                       .quantum = scheduler->settings.quantum,
                                       .submitted = scheduler->now,
                                       .started = LB_GANG_UNKNOWN,
                                       .ended = LB_GANG_UNKNOWN,
                                       .exit_status = LB_GANG_UNKNOWN};
    TAILQ_INSERT_TAIL(&scheduler->jobs, job, next);
    lb_job_write_history(scheduler, job);
    return job;
}

void lb_job_place(lb_scheduler *scheduler, lb_head_job *job)
{
    const lb_topology *topology = scheduler->topology;
    uint32_t hosts = (job->size + topology->slots - 1) / topology->slots;
    uint32_t load = 0;
    lb_partition *partition = lb_partition_choose(scheduler->root, hosts, &load);
    assert(partition && !job->record.partition);
    if (scheduler->settings.policy == LB_POLICY_FCFS && load > 0)
        return;
    lb_queue_entry_add(&job->entry, partition);
    job->record.partition = lb_calloc(partition->count, sizeof(char *));
    job->record.partition_size = partition->count;
    for (uint32_t i = 0; i < partition->count; i++)
        job->record.partition[i] = lb_strdup(topology->nodes[partition->first + i].name);
    lb_job_write_history(scheduler, job);
    lb_scheduler_send(
        scheduler, job->front_end,
        LB_GANG_MESSAGE(LB_GANG_PLACED, job->id, .placed = {partition->first, hosts}));
}

void lb_job_signal(lb_scheduler *scheduler, lb_head_job *job, int number)
{
    lb_job_command(scheduler, job,
                   LB_GANG_MESSAGE(LB_GANG_SIGNAL, job->id, .signal.number = number));
    job->needs_input = false;
    lb_detector_reset(job);
}

void lb_job_kill(lb_scheduler *scheduler, lb_head_job *job)
{
    if (job->killed)
        return;
    lb_job_signal(scheduler, job, SIGKILL);
    lb_switch_off(scheduler, job);
    lb_queue_entry_remove(&job->entry);
    job->killed = true;
    job->kill_at = LB_NEVER;
    job->record.ended = scheduler->now;
    lb_job_write_history(scheduler, job);
    /* Processes that a debugger traces are gone only when it has seen them die. */
    lb_scheduler_send(scheduler, job->debugger, LB_GANG_MESSAGE(LB_GANG_END, job->id));
}

void lb_job_free(lb_scheduler *scheduler, lb_head_job *job)
{
    lb_queue_entry_remove(&job->entry);
    TAILQ_REMOVE(&scheduler->jobs, job, next);
    lb_record_clear(&lb_gang_job_record_type, &job->record);
    for (uint32_t rank = 0; rank < job->size; rank++)
        free(job->detector.waits.texts[rank]);
    free(job->detector.waits.texts);
    free(job->ranks);
    free(job->hosts);
    free(job);
}
