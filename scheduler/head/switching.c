#include "scheduler/head/switching.h"

#include <assert.h>
#include <sys/param.h>

#include "common/log.h"

/* A drain is given up when nothing has changed for this time and two round trips, as happens on a
 * link that is down. */
#define DRAIN_TIMEOUT (100 * LB_MILLISECOND)

void lb_switch_announce(const lb_scheduler *scheduler, const lb_head_job *job)
{
    bool on = job->stage == LB_STAGE_ON;
    int64_t drain = job->stage == LB_STAGE_DRAINING ? job->slices : 0;
    if (job->attached)
        lb_scheduler_send(scheduler, job->debugger,
                          LB_GANG_MESSAGE(LB_GANG_SLICE, job->id, .slice.on = on));
    if (on)
        lb_job_command(scheduler, job,
                       LB_GANG_MESSAGE(LB_GANG_RUN, job->id, .run.traced = job->attached));
    else
        lb_job_command(scheduler, job,
                       LB_GANG_MESSAGE(LB_GANG_STOP, job->id,
                                       .stop = {job->attached, job->debugger_runs, drain}));
}

static void start(lb_scheduler *scheduler, lb_head_job *job)
{
    assert(job->stage == LB_STAGE_OFF);
    job->stage = LB_STAGE_ON;
    job->since = scheduler->now;
    job->slices++;
    lb_debug("job %u begins its slice %lld", job->id, (long long)job->slices);
    lb_switch_announce(scheduler, job);
    lb_time_slice slice = {.job = job->id, .from = scheduler->now};
    scheduler->io.record(scheduler->io.context, (lb_history_entry){.slice_begun = &slice});
    if (job->slices > 1)
        return;
    job->record.started = scheduler->now;
    lb_job_write_history(scheduler, job);
}

static void end_slice(lb_scheduler *scheduler, lb_head_job *job)
{
    job->run_time += scheduler->now - job->since;
    job->since = scheduler->now;
    job->stage = LB_STAGE_DRAINING;
}

static void stop(lb_scheduler *scheduler, lb_head_job *job)
{
    end_slice(scheduler, job);
    job->drain_deadline = scheduler->now + DRAIN_TIMEOUT;
    for (uint32_t host = 0; host < scheduler->topology->host_count; host++)
        job->hosts[host].has_reported = false;
    lb_switch_announce(scheduler, job);
}

static void end_drain(lb_scheduler *scheduler, lb_head_job *job, bool clean)
{
    if (!clean)
        lb_info("the drain of job %u makes no progress, and is given up", job->id);
    job->stage = LB_STAGE_OFF;
    lb_time_slice slice = {
        .job = job->id, .to = job->since, .drained = scheduler->now, .clean = clean};
    scheduler->io.record(scheduler->io.context, (lb_history_entry){.slice_ended = &slice});
}

void lb_switch_off(lb_scheduler *scheduler, lb_head_job *job)
{
    if (job->stage == LB_STAGE_ON)
        end_slice(scheduler, job);
    if (job->stage == LB_STAGE_DRAINING)
        end_drain(scheduler, job, true);
}

void lb_switch_take_flight(lb_scheduler *scheduler, lb_head_job *job, uint32_t host,
                           const lb_gang_message *event)
{
    if (job->stage != LB_STAGE_DRAINING || event->flight.drain != job->slices)
        return;
    job->hosts[host].has_reported = true;
    job->hosts[host].flight = event->flight.now;
    job->drain_deadline =
        MAX(job->drain_deadline, scheduler->now + DRAIN_TIMEOUT + 2 * event->flight.now.round_trip);
}

static bool has_landed(const lb_scheduler *scheduler, const lb_head_job *job)
{
    lb_flight sum = {0};
    for (uint32_t host = 0; host < scheduler->topology->host_count; host++) {
        if (!job->hosts[host].processes)
            continue;
        if (!job->hosts[host].has_reported)
            return false;
        lb_flight_add(&sum, &job->hosts[host].flight);
    }
    return lb_flight_has_landed(&sum);
}

/* The job's own stage counts too, so it cannot start while it is on or draining. */
static bool are_hosts_free(const lb_scheduler *scheduler, const lb_head_job *job)
{
    const lb_head_job *other = NULL;
    TAILQ_FOREACH (other, &scheduler->jobs, next)
        if (other->stage != LB_STAGE_OFF &&
            lb_partitions_overlap(other->entry.partition, job->entry.partition))
            return false;
    return true;
}

lb_time lb_switch_jobs(lb_scheduler *scheduler)
{
    lb_head_job *job = NULL;
    TAILQ_FOREACH (job, &scheduler->jobs, next)
        job->entry.runnable = lb_job_is_runnable(job);
    lb_time_slices_choose(scheduler->root, scheduler->now);
    TAILQ_FOREACH (job, &scheduler->jobs, next) {
        if (job->stage == LB_STAGE_ON && !lb_queue_entry_is_chosen(&job->entry))
            stop(scheduler, job);
        if (job->stage == LB_STAGE_DRAINING &&
            (has_landed(scheduler, job) || scheduler->now >= job->drain_deadline)) {
            end_drain(scheduler, job, has_landed(scheduler, job));
            lb_job_command(scheduler, job, LB_GANG_MESSAGE(LB_GANG_DRAINED, job->id));
        }
    }
    lb_time due = LB_NEVER;
    TAILQ_FOREACH (job, &scheduler->jobs, next) {
        if (lb_queue_entry_is_chosen(&job->entry) && are_hosts_free(scheduler, job))
            start(scheduler, job);
        if (job->stage == LB_STAGE_ON && job->entry.until == LB_NEVER)
            job->entry.until = scheduler->now + scheduler->settings.quantum;
        if (job->stage != LB_STAGE_OFF)
            due = MIN(due, job->stage == LB_STAGE_ON ? job->entry.until : job->drain_deadline);
    }
    return due;
}
