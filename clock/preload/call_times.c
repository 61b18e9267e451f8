#include "clock/preload/call_times.h"

#include <sys/param.h>

#include "clock/preload/spool.h"
#include "clock/preload/turns.h"

/* A loop can poll ten million times a second. After so many polls in a row, with at most this much
 * between them, the further ones are recorded as a part of the last. */
#define SINGLE_POLLS 8
#define MAX_POLL_GAP (2 * LB_MICROSECOND)

static lb_call_times times;
static _Atomic unsigned threads_inside;
static _Atomic lb_time inside_since;

static LB_THREAD_LOCAL struct {
    bool is_open, counts;
    lb_mpi_call name;
    lb_time entered;
    unsigned polls_in_a_row;
    lb_spool_record leaving; /* as it will be recorded, but for its time */
} call;

static void record_entry(bool polls)
{
    lb_spool_record *end = NULL;
    bool follows = polls && lb_spool_recent(&end) && end[-1].kind == LB_SPOOL_LEAVE &&
                   call.entered - end[-1].time <= MAX_POLL_GAP;
    call.polls_in_a_row = follows ? call.polls_in_a_row + 1 : polls;
    if (call.polls_in_a_row > SINGLE_POLLS) {
        lb_spool_retract();
        call.leaving.call.count++;
        return;
    }
    call.leaving = (lb_spool_record){.kind = LB_SPOOL_LEAVE, .call = {call.name, 1}};
    lb_spool_append((lb_spool_record){call.entered, LB_SPOOL_ENTER, .call = {call.name, 1}});
}

void lb_call_times_enter(lb_mpi_call name, lb_mpi_call_kind kind)
{
    call.is_open = true;
    call.counts = !(kind & (LB_CALL_BEGINS | LB_CALL_ENDS));
    call.name = name;
    call.entered = lb_thread_now();
    if (call.counts && threads_inside++ == 0)
        inside_since = call.entered;
    if (lb_process.spool)
        record_entry(kind & LB_CALL_POLLS);
}

void lb_call_times_leave(void)
{
    if (!call.is_open)
        return;
    call.is_open = false;
    lb_time now = call.leaving.time = lb_thread_now();
    if (lb_process.spool)
        lb_spool_append(call.leaving);
    if (!call.counts)
        return;
    times.calls[call.name].count++;
    times.calls[call.name].time += now - call.entered;
    lb_time since = inside_since;
    if (--threads_inside == 0)
        times.inside += MAX(now - since, 0);
}

/* Nothing could be recorded when MPI_Init was entered. */
void lb_call_times_begin_rank(void)
{
    if (call.is_open)
        record_entry(false);
}

const lb_call_times *lb_call_times_end_rank(void)
{
    lb_spool_append((lb_spool_record){lb_thread_now(), LB_SPOOL_FINISH,
                                      .activity = {.cause = lb_self.slot->activity}});
    return &times;
}

static lb_time corrected(lb_time time, lb_stretch stretch)
{
    if (time <= stretch.began)
        return time;
    double done = (double)(time - stretch.began) / (double)stretch.work;
    return stretch.began + (lb_time)(done * (double)(stretch.ended - stretch.began));
}

void lb_call_times_correct(lb_stretch stretch)
{
    if (stretch.work <= 0 || stretch.ended <= stretch.began + stretch.work)
        return;
    lb_time entered = call.entered;
    call.entered = corrected(entered, stretch);
    if (call.is_open)
        atomic_compare_exchange_strong(&inside_since, &entered, call.entered);
    lb_spool_record *record = NULL;
    for (size_t left = lb_spool_recent(&record); left && (--record)->time > stretch.began; left--)
        record->time = corrected(record->time, stretch);
}
