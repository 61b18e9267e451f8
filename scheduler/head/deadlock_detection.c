#include "scheduler/head/deadlock_detection.h"

#include <string.h>

#include "common/log.h"
#include "common/memory.h"

#define EQUAL_ROUNDS 3
#define PERIOD (100 * LB_MILLISECOND)

void lb_detector_reset(lb_head_job *job)
{
    job->detector.streak = job->detector.probe = 0;
    job->detector.under_way = false;
}

void lb_detector_restart(const lb_scheduler *scheduler, lb_head_job *job)
{
    lb_detector_reset(job);
    job->detector.due = scheduler->now + PERIOD;
}

static void set_wait(lb_head_job *job, uint32_t rank, const char *text)
{
    free(job->detector.waits.texts[rank]);
    job->detector.waits.texts[rank] = text ? lb_strdup(text) : NULL;
}

/* Reading the flight is costly, so the first round of a streak goes without it. */
static void begin_round(lb_scheduler *scheduler, lb_head_job *job)
{
    if (!job->detector.probe)
        job->detector.probe = ++scheduler->last_probe;
    job->detector.under_way = true;
    job->detector.round = (lb_probe_round){0};
    for (uint32_t rank = 0; rank < job->size; rank++)
        set_wait(job, rank, NULL);
    for (uint32_t host = 0; host < scheduler->topology->host_count; host++)
        job->hosts[host].probe_pending = true;
    lb_job_command(scheduler, job,
                   LB_GANG_MESSAGE(LB_GANG_PROBE, job->id,
                                   .probe = {job->detector.probe, job->detector.streak > 0}));
}

void lb_detector_take(lb_scheduler *scheduler, lb_head_job *job, uint32_t host,
                      const lb_gang_message *event)
{
    (void)scheduler;
    const lb_gang_probed *probed = &event->probed;
    if (!job->detector.under_way || probed->probe != job->detector.probe)
        return;
    lb_probe_round *round = &job->detector.round;
    job->hosts[host].probe_pending = false;
    round->signature += probed->signature;
    round->unreceived += probed->unreceived;
    lb_flight_add(&round->flight, &probed->flight);
    for (size_t i = 0; i < probed->count; i++) {
        uint32_t rank = (uint32_t)probed->ranks[i].rank;
        if (rank >= job->size || (job->debugger && !job->ranks[rank].is_run_by_debugger))
            continue;
        round->ranks_in[probed->ranks[i].state]++;
        job->ranks[rank].thread = probed->ranks[i].thread;
        set_wait(job, rank, probed->ranks[i].text);
    }
}

static bool is_round_complete(const lb_scheduler *scheduler, const lb_head_job *job)
{
    for (uint32_t host = 0; host < scheduler->topology->host_count; host++)
        if (job->hosts[host].processes && job->hosts[host].probe_pending)
            return false;
    return true;
}

static bool is_partly_stopped(const lb_head_job *job)
{
    for (uint32_t rank = 0; rank < job->size && job->debugger; rank++)
        if (!job->ranks[rank].is_run_by_debugger && !job->ranks[rank].left)
            return true;
    return false;
}

/* A rank that reads its input, or that a debugger has stopped, takes no messages. Those for it may
 * lie in buffers for ever, so then they do not count as in flight. Ranks that are all in
 * MPI_Finalize are about to end, unless they wait there for a stopped rank. */
static void conclude(lb_scheduler *scheduler, lb_head_job *job)
{
    const lb_probe_round *round = &job->detector.round;
    bool partly = is_partly_stopped(job);
    bool reads = round->ranks_in[LB_RANK_READS];
    bool waits = round->ranks_in[LB_RANK_WAITS] || (partly && round->ranks_in[LB_RANK_FINALIZES]);
    bool in_flight = round->flight.unacknowledged || round->flight.eager ||
                     (!partly && !reads && (round->flight.unsent || round->unreceived));
    if (in_flight || (job->debugger && reads) || (!reads && !waits))
        return;
    lb_info("job %u is idle%s", job->id, reads ? ", and waits for input" : "");
    if (reads)
        job->needs_input = true;
    else if (job->debugger)
        lb_scheduler_send(
            scheduler, job->debugger,
            LB_GANG_MESSAGE(LB_GANG_IDLE, job->id, .idle = {job->detector.waits, !partly}));
    else
        lb_job_hold(scheduler, job,
                    (lb_gang_held){.reason = LB_HOLD_DEADLOCK, .waits = job->detector.waits});
    lb_detector_reset(job);
}

static bool are_equal(const lb_probe_round *a, const lb_probe_round *b, bool with_flight)
{
    return a->signature == b->signature &&
           memcmp(a->ranks_in, b->ranks_in, sizeof a->ranks_in) == 0 &&
           (!with_flight ||
            (a->flight.sent == b->flight.sent && a->flight.received == b->flight.received));
}

static void end_round(lb_scheduler *scheduler, lb_head_job *job)
{
    const lb_probe_round *round = &job->detector.round;
    job->detector.under_way = false;
    if (round->ranks_in[LB_RANK_BUSY]) {
        lb_detector_reset(job);
        return;
    }
    /* A rank that computes, or has had no slice, has not answered. The same probe is repeated. */
    if (round->ranks_in[LB_RANK_UNKNOWN])
        return;
    uint32_t streak = job->detector.streak;
    job->detector.streak =
        streak && are_equal(round, &job->detector.last, streak > 1) ? streak + 1 : 1;
    job->detector.last = *round;
    job->detector.probe = 0;
    if (job->detector.streak >= EQUAL_ROUNDS)
        conclude(scheduler, job);
}

lb_time lb_detector_step(lb_scheduler *scheduler, lb_head_job *job)
{
    if (!lb_job_is_runnable(job) || !job->slices || job->has_spawned || job->kill_at != LB_NEVER) {
        lb_detector_reset(job);
        return LB_NEVER;
    }
    if (job->detector.under_way && is_round_complete(scheduler, job))
        end_round(scheduler, job);
    if (job->detector.under_way || !lb_job_is_runnable(job))
        return LB_NEVER;
    if (scheduler->now < job->detector.due)
        return job->detector.due;
    job->detector.due = scheduler->now + PERIOD;
    begin_round(scheduler, job);
    return LB_NEVER;
}
