/* Carries out what the queue tree has chosen. The outgoing job is stopped, its frames land, and
 * only then does a job on any of its hosts go on. */
#include <sys/param.h>

#include "scheduler/head/state.h"

/* For so long without a change, and two round trips, before a drain is given up: a link is down. */
#define TIMEOUT (100 * LB_MILLISECOND)

static void order(lb_scheduler *scheduler, const lb_job *job)
{
    bool on = job->stage == LB_STAGE_ON;
    lb_tell(scheduler, job->attached ? job->debugger : NULL,
            lb_gang_with(lb_gang_message("turn", job->id), "{sb}", "on", on));
    lb_tell_hosts(scheduler, job,
                  lb_gang_with(lb_gang_message(on ? "run" : "stop", job->id), "{sb sb sI}",
                               "traced", job->attached, "frozen", !on && job->may_run, "round",
                               (json_int_t)(job->stage == LB_STAGE_DRAINING ? job->turns : 0)));
}

void lb_switch_repeat(lb_scheduler *scheduler, const lb_job *job)
{
    order(scheduler, job);
}

static void record_turn(const lb_scheduler *scheduler, const lb_job *job, json_t *times)
{
    scheduler->io.record(scheduler->io.context, lb_gang_with(times, "{si}", "job", (int)job->id));
}

static void start(lb_scheduler *scheduler, lb_job *job)
{
    job->stage = LB_STAGE_ON;
    job->since = scheduler->now;
    job->turns++;
    order(scheduler, job);
    record_turn(scheduler, job, json_pack("{sI}", "from", (json_int_t)scheduler->now));
    if (job->turns > 1)
        return;
    json_object_set_new(job->record, "started", json_integer(scheduler->now));
    lb_job_record(scheduler, job);
}

static void end_turn(lb_scheduler *scheduler, lb_job *job)
{
    job->ran += scheduler->now - job->since;
    job->since = scheduler->now;
    job->stage = LB_STAGE_DRAINING;
}

static void stop(lb_scheduler *scheduler, lb_job *job)
{
    end_turn(scheduler, job);
    job->patience = scheduler->now + TIMEOUT;
    for (uint32_t host = 0; host < scheduler->topology->host_count; host++)
        job->outposts[host].has_reported = false;
    order(scheduler, job);
}

static void end_drain(lb_scheduler *scheduler, lb_job *job, bool clean)
{
    job->stage = LB_STAGE_OFF;
    record_turn(scheduler, job,
                json_pack("{sI sI sb}", "to", (json_int_t)job->since, "drained",
                          (json_int_t)scheduler->now, "clean", clean));
}

void lb_switch_off(lb_scheduler *scheduler, lb_job *job)
{
    if (job->stage == LB_STAGE_ON)
        end_turn(scheduler, job);
    if (job->stage == LB_STAGE_DRAINING)
        end_drain(scheduler, job, true);
}

void lb_switch_take_flight(lb_scheduler *scheduler, lb_job *job, uint32_t host,
                           const json_t *message)
{
    if (job->stage != LB_STAGE_DRAINING || lb_json_integer(message, "round") != job->turns)
        return;
    lb_outpost *outpost = &job->outposts[host];
    outpost->has_reported = true;
    outpost->flight = lb_flight_from_json(json_object_get(message, "flight"));
    job->patience = MAX(job->patience, scheduler->now + TIMEOUT + 2 * outpost->flight.round_trip);
}

static bool has_landed(const lb_scheduler *scheduler, const lb_job *job)
{
    lb_flight sum = {0};
    for (uint32_t host = 0; host < scheduler->topology->host_count; host++) {
        const lb_outpost *outpost = &job->outposts[host];
        if (outpost->processes)
            lb_flight_add(&sum,
                          outpost->has_reported ? &outpost->flight : &(lb_flight){.eager = 1});
    }
    return lb_flight_has_landed(&sum);
}

static bool has_room(const lb_scheduler *scheduler, const lb_job *job)
{
    const lb_job *other = NULL;
    TAILQ_FOREACH (other, &scheduler->jobs, next)
        if (other->stage != LB_STAGE_OFF &&
            lb_partitions_overlap(other->ticket.partition, job->ticket.partition))
            return false;
    return true;
}

lb_time lb_switch_jobs(lb_scheduler *scheduler)
{
    lb_job *job = NULL;
    TAILQ_FOREACH (job, &scheduler->jobs, next)
        job->ticket.runnable = lb_job_is_runnable(job);
    lb_turns_choose(scheduler->root, scheduler->now);
    TAILQ_FOREACH (job, &scheduler->jobs, next) {
        if (job->stage == LB_STAGE_ON && !lb_ticket_is_chosen(&job->ticket))
            stop(scheduler, job);
        if (job->stage == LB_STAGE_DRAINING &&
            (has_landed(scheduler, job) || scheduler->now >= job->patience)) {
            end_drain(scheduler, job, has_landed(scheduler, job));
            lb_tell_hosts(scheduler, job, lb_gang_message("drained", job->id));
        }
    }
    lb_time due = LB_NEVER;
    TAILQ_FOREACH (job, &scheduler->jobs, next) {
        if (lb_ticket_is_chosen(&job->ticket) && has_room(scheduler, job))
            start(scheduler, job);
        if (job->stage == LB_STAGE_ON && job->ticket.until == LB_NEVER)
            job->ticket.until = scheduler->now + scheduler->settings.quantum;
        if (job->stage != LB_STAGE_OFF)
            due = MIN(due, job->stage == LB_STAGE_ON ? job->ticket.until : job->patience);
    }
    return due;
}
