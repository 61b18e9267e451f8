/* Finds a job that can do nothing more by itself. A wave asks each rank what it does. If three
 * waves in a row find every rank waiting and none to have moved, then each has made a whole pass
 * over all its sources of messages since the last of them went quiet. */
#include <string.h>
#include <sys/param.h>

#include "scheduler/head/state.h"

#define EQUAL_WAVES 3
#define PERIOD (100 * LB_MILLISECOND)

void lb_watch_forget(lb_job *job)
{
    job->watch.streak = job->watch.probe = 0;
    job->watch.under_way = false;
}

void lb_watch_restart(const lb_scheduler *scheduler, lb_job *job)
{
    lb_watch_forget(job);
    job->watch.due = scheduler->now + PERIOD;
}

static void begin_wave(lb_scheduler *scheduler, lb_job *job)
{
    if (!job->watch.probe)
        job->watch.probe = ++scheduler->last_probe;
    job->watch.under_way = true;
    job->watch.wave = (lb_wave){0};
    json_decref(job->watch.waits);
    job->watch.waits = json_array();
    for (uint32_t rank = 0; rank < job->size; rank++)
        json_array_append_new(job->watch.waits, json_null());
    for (uint32_t host = 0; host < scheduler->topology->host_count; host++)
        job->outposts[host].owes_probe = true;
    lb_tell_hosts(scheduler, job,
                  lb_gang_with(lb_gang_message("probe", job->id), "{sI sb}", "probe",
                               (json_int_t)job->watch.probe, "flight", job->watch.streak > 0));
}

void lb_watch_take(lb_job *job, uint32_t host, const json_t *message)
{
    if (!job->watch.under_way || lb_json_integer(message, "probe") != job->watch.probe)
        return;
    lb_wave *wave = &job->watch.wave;
    lb_flight flight = lb_flight_from_json(json_object_get(message, "flight"));
    job->outposts[host].owes_probe = false;
    wave->signature += lb_json_integer(message, "signature");
    wave->unreceived += lb_json_integer(message, "unreceived");
    lb_flight_add(&wave->flight, &flight);
    size_t index = 0;
    json_t *entry = NULL;
    json_array_foreach (json_object_get(message, "ranks"), index, entry) {
        int rank = -1;
        int stance = 0;
        int thread = 0;
        json_t *text = NULL;
        json_unpack(entry, "[iiio]", &rank, &stance, &thread, &text);
        if ((uint32_t)rank >= job->size || (job->debugger && !job->ranks[rank].wanted))
            continue;
        wave->stances[(unsigned)stance <= LB_STANCE_UNKNOWN ? stance : LB_STANCE_BUSY]++;
        job->ranks[rank].thread = thread;
        json_array_set(job->watch.waits, (size_t)rank, text);
    }
}

static bool is_wave_complete(const lb_scheduler *scheduler, const lb_job *job)
{
    for (uint32_t host = 0; host < scheduler->topology->host_count; host++)
        if (job->outposts[host].processes && job->outposts[host].owes_probe)
            return false;
    return true;
}

/* A rank that the debugger keeps takes no messages, so those for it may wait for ever. */
static bool is_partly_stopped(const lb_job *job)
{
    for (uint32_t rank = 0; rank < job->size && job->debugger; rank++)
        if (!job->ranks[rank].wanted && !job->ranks[rank].left)
            return true;
    return false;
}

static void conclude(lb_scheduler *scheduler, lb_job *job)
{
    const lb_wave *wave = &job->watch.wave;
    bool partly = is_partly_stopped(job);
    bool reads = wave->stances[LB_STANCE_READS];
    bool in_flight = wave->flight.unacknowledged || wave->flight.eager ||
                     (!partly && !reads && (wave->flight.unsent || wave->unreceived));
    if (in_flight || (job->debugger && reads))
        return;
    if (reads)
        job->needs_input = true;
    else if (!wave->stances[LB_STANCE_WAITS] && !(partly && wave->stances[LB_STANCE_FINALIZES]))
        return;
    else if (job->debugger)
        lb_tell(scheduler, job->debugger,
                lb_gang_with(lb_gang_message("idle", job->id), "{sO sb}", "waits", job->watch.waits,
                             "deadlock", !partly));
    else
        lb_job_hold(scheduler, job, LB_HOLD_DEADLOCK, json_pack("{sO}", "waits", job->watch.waits));
    lb_watch_forget(job);
}

static bool are_equal(const lb_wave *a, const lb_wave *b, bool with_flight)
{
    return a->signature == b->signature && memcmp(a->stances, b->stances, sizeof a->stances) == 0 &&
           (!with_flight ||
            (a->flight.sent == b->flight.sent && a->flight.received == b->flight.received));
}

static void end_wave(lb_scheduler *scheduler, lb_job *job)
{
    const lb_wave *wave = &job->watch.wave;
    job->watch.under_way = false;
    if (wave->stances[LB_STANCE_BUSY]) {
        lb_watch_forget(job);
        return;
    }
    if (wave->stances[LB_STANCE_UNKNOWN]) /* It computes, or it is not the job's turn. */
        return;
    uint32_t streak = job->watch.streak;
    job->watch.streak = streak && are_equal(wave, &job->watch.last, streak > 1) ? streak + 1 : 1;
    job->watch.last = *wave;
    job->watch.probe = 0;
    if (job->watch.streak >= EQUAL_WAVES)
        conclude(scheduler, job);
}

lb_time lb_watch_job(lb_scheduler *scheduler, lb_job *job)
{
    if (!lb_job_is_runnable(job) || !job->turns || job->has_spawned || job->kill_at != LB_NEVER) {
        lb_watch_forget(job);
        return LB_NEVER;
    }
    if (job->watch.under_way && is_wave_complete(scheduler, job))
        end_wave(scheduler, job);
    if (job->watch.under_way || !lb_job_is_runnable(job))
        return LB_NEVER;
    if (scheduler->now < job->watch.due)
        return job->watch.due;
    job->watch.due = scheduler->now + PERIOD;
    begin_wave(scheduler, job);
    return LB_NEVER;
}
