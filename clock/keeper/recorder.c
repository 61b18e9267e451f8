#include "clock/keeper/recorder.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/memory.h"

#define GENERATION (UINT64_C(1) << 40)

/* A span of load has at most so many frames, and no gap of more than so many frames' time. It has
 * no gap at all after a burst, which would make a link that was full look less so. */
#define SPAN_FRAMES 16
#define BURST_FRAMES 3

/* Between two of its sleeps, a polling loop makes a pass that takes no longer than this. */
#define MAX_PASS (3 * LB_MICROSECOND)

typedef struct lb_load_span {
    lb_spool_record record;
    unsigned frames, back_to_back; /* in all, and at its end */
    lb_time last_length;
} lb_load_span;

static lb_activity_id in_spool(const lb_recorder *recorder, lb_activity_id id)
{
    return id > recorder->generation ? id - recorder->generation : 0;
}

static lb_activity_id add_activity(lb_recorder *recorder, lb_spool_record record)
{
    record.activity.cause = in_spool(recorder, record.activity.cause);
    return recorder->sink ? recorder->generation + recorder->sink(recorder->context, &record) : 0;
}

static void end_span(lb_recorder *recorder, lb_load_span *span)
{
    if (span->frames)
        recorder->sink(recorder->context, &span->record);
    span->frames = 0;
}

void lb_recorder_frame(lb_recorder *recorder, uint32_t directed_link, lb_time begins,
                       lb_time length, uint64_t queue)
{
    lb_load_span *span = &recorder->spans[directed_link];
    lb_time gap = begins - span->record.load.end;
    bool follows = gap <= 1; /* but for rounding */
    if (span->frames == SPAN_FRAMES || gap > SPAN_FRAMES * MIN(length, span->last_length) ||
        (!follows && span->back_to_back >= BURST_FRAMES))
        end_span(recorder, span);
    span->back_to_back = follows ? span->back_to_back + 1 : 1;
    span->last_length = length;
    if (!span->frames++)
        span->record = (lb_spool_record){begins, LB_SPOOL_LOAD, directed_link, .load = {0}};
    span->record.load.end = begins + length;
    span->record.load.busy += length;
    span->record.load.queue = MAX(span->record.load.queue, queue);
}

/* Host n has the address n + 1 on every network. */
static uint16_t host_at(const lb_packet *packet, size_t field)
{
    return (uint16_t)(lb_get32(packet->bytes + packet->ip + field) - 1);
}

lb_activity_id lb_recorder_crossing(lb_recorder *recorder, uint32_t directed_link,
                                    const lb_packet *packet, lb_time since, lb_activity_id cause)
{
    lb_spool_record record = {since, LB_SPOOL_CROSSING, directed_link,
                              .activity = {.cause = cause}};
    if (packet->is_bulk) {
        record.activity.from = host_at(packet, LB_IP_SOURCE);
        record.activity.to = host_at(packet, LB_IP_DESTINATION);
    }
    return add_activity(recorder, record);
}

lb_activity_id lb_recorder_retransmission(lb_recorder *recorder, uint32_t lost_on,
                                          lb_time first_sent, lb_activity_id cause)
{
    return add_activity(recorder, (lb_spool_record){first_sent, LB_SPOOL_RETRANSMISSION, lost_on,
                                                    .activity = {.cause = cause}});
}

lb_activity_id lb_recorder_slice_wait(lb_recorder *recorder, uint32_t directed_link, lb_time since,
                                      lb_activity_id cause)
{
    return add_activity(recorder, (lb_spool_record){since, LB_SPOOL_SLICE_WAIT, directed_link,
                                                    .activity = {.cause = cause}});
}

static void note_latest(lb_recorder *recorder, uint32_t domain, lb_cause cause)
{
    recorder->latest[domain] = cause;
    recorder->last_domain = domain;
}

void lb_recorder_delivery(lb_recorder *recorder, uint32_t host, lb_activity_id crossing,
                          lb_time now)
{
    note_latest(recorder, host, (lb_cause){crossing, now, false});
}

lb_activity_id lb_recorder_latest(const lb_recorder *recorder, uint32_t host)
{
    return recorder->latest[host].id;
}

/* The head node's daemons act alone, and talk to all hosts directly. If nothing has acted at this
 * instant, the cause lies outside the clock, and there is none. */
static lb_cause waker_in(const lb_recorder *recorder, uint32_t domain, lb_time now)
{
    bool is_own = recorder->latest[domain].time == now &&
                  recorder->last_domain != recorder->host_count + LB_DOMAIN_HEAD;
    lb_cause waker = recorder->latest[is_own ? domain : recorder->last_domain];
    return waker.time == now ? waker : (lb_cause){0};
}

void lb_recorder_descriptor_ready(lb_recorder *recorder, lb_recorded_thread *thread, lb_time now)
{
    if (recorder->sink && !thread->readiness.id)
        thread->readiness = waker_in(recorder, thread->domain, now);
}

/* A daemon's signal, as at the start of a time slice, interrupts a wait but does not end it. */
void lb_recorder_signal(lb_recorder *recorder, lb_recorded_thread *thread, lb_time now)
{
    lb_cause sender = waker_in(recorder, thread->domain, now);
    if (recorder->sink && !sender.is_daemons)
        thread->signal = sender;
}

static void begin_run(lb_recorder *recorder, lb_recorded_thread *thread, lb_actor actor,
                      lb_cause cause)
{
    thread->actor = actor;
    thread->activity = add_activity(
        recorder, (lb_spool_record){cause.time, LB_SPOOL_RUN, actor,
                                    .activity = {cause.id, thread->number, thread->domain, 0, 0}});
}

/* What the thread had to wait for, if anything. What comes while it is still working holds it up no
 * further, unless that work is the pass of a polling loop. */
static lb_cause awaited(const lb_recorder *recorder, const lb_recorded_thread *thread,
                        const lb_recorded_turn *turn)
{
    lb_cause cause = {0};
    if (thread->readiness.id && turn->now - thread->polled_until <= MAX_PASS)
        return thread->readiness;
    if (turn->woken_by & LB_WOKEN_BY_DESCRIPTOR)
        cause = thread->readiness;
    else if (turn->woken_by & (LB_WOKEN_BY_NEIGHBOUR | LB_WOKEN_BY_FUTEX))
        cause = waker_in(recorder, thread->domain, turn->now);
    else if (turn->woken_by & LB_WOKEN_TO_RECHECK)
        cause = thread->signal;
    return cause.time > thread->idle_from ? cause : (lb_cause){0};
}

/* Whatever else has woken the thread meanwhile, a timer's cause is the activity that set it. */
static void end_sleep(lb_recorder *recorder, lb_recorded_thread *thread,
                      const lb_recorded_turn *turn)
{
    lb_actor usual = thread->actor;
    if (turn->wait.for_neighbours)
        thread->polled_until = turn->now;
    else if (in_spool(recorder, thread->set_by))
        thread->activity = thread->set_by;
    if (turn->actor == usual)
        return;
    begin_run(recorder, thread, turn->actor, (lb_cause){thread->activity, turn->idle_from, false});
    begin_run(recorder, thread, usual, (lb_cause){thread->activity, turn->now, false});
}

lb_activity_id lb_recorder_turn(lb_recorder *recorder, lb_recorded_thread *thread,
                                const lb_recorded_turn *turn)
{
    if (!recorder->sink)
        return 0;
    if (turn->wait.deadline && turn->wait.deadline != thread->deadline) {
        thread->deadline = turn->wait.deadline;
        thread->set_by = thread->activity;
    }
    if (turn->idle_from != thread->last_turn) /* A needless waking does not end a wait. */
        thread->idle_from = turn->idle_from;
    thread->last_turn = turn->now;
    lb_cause cause = awaited(recorder, thread, turn);
    if (!in_spool(recorder, thread->activity)) /* It is new, or the trace is. */
        cause = (lb_cause){waker_in(recorder, thread->domain, turn->now).id, turn->now, false};
    if (cause.time)
        begin_run(recorder, thread, turn->actor, cause);
    else if (turn->wait.deadline == turn->now && turn->idle_from < turn->now)
        end_sleep(recorder, thread, turn);
    thread->readiness = thread->signal = (lb_cause){0};
    note_latest(recorder, thread->domain,
                (lb_cause){thread->activity, turn->now, turn->actor == LB_ACTOR_DAEMON});
    return in_spool(recorder, thread->activity);
}

void lb_recorder_exit(lb_recorder *recorder, const lb_recorded_thread *thread, lb_time now)
{
    add_activity(recorder,
                 (lb_spool_record){now, LB_SPOOL_EXIT, .activity = {.thread = thread->number}});
}

void lb_recorder_flush(lb_recorder *recorder)
{
    for (size_t i = 0; i < recorder->directed_link_count; i++)
        end_span(recorder, &recorder->spans[i]);
}

void lb_recorder_switch(lb_recorder *recorder, lb_record_sink *sink, void *context)
{
    memset(recorder->spans, 0, recorder->directed_link_count * sizeof *recorder->spans);
    recorder->sink = sink;
    recorder->context = context;
    recorder->generation += GENERATION;
}

lb_recorder *lb_recorder_new(const lb_topology *topology)
{
    lb_recorder *recorder = lb_malloc(sizeof *recorder);
    *recorder = (lb_recorder){
        .host_count = topology->host_count,
        .directed_link_count = 2 * topology->link_count,
        .spans = lb_calloc(2 * topology->link_count, sizeof(lb_load_span)),
        .latest = lb_calloc(topology->host_count + LB_EXTRA_DOMAINS, sizeof(lb_cause))};
    return recorder;
}

void lb_recorder_free(lb_recorder *recorder)
{
    free(recorder->spans);
    free(recorder->latest);
    free(recorder);
}
