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

/* A polling loop sleeps ahead inside one of its calls, and then computes on that credit while the
 * clock stands still (polls.c). That time is taken out of the call again. */
static LB_THREAD_LOCAL struct {
    lb_mpi_call lender;
    lb_time owed;         /* at most */
    lb_time at_entry;     /* the thread's credit */
    lb_time spent_before; /* on credit, when it left its last call */
} credit;

static lb_time spent_on_credit(void)
{
    return lb_self.cpu_time - lb_self.work;
}

static lb_time repay_credit(void)
{
    lb_time computed = MIN(MAX(spent_on_credit() - credit.spent_before, 0), credit.owed);
    credit.owed -= computed;
    credit.at_entry = lb_self.credit;
    times.calls[credit.lender].time -= computed;
    if (!threads_inside)
        times.inside -= MIN(computed, times.inside);
    return computed;
}

static void note_credit(lb_time now)
{
    if (lb_self.credit > credit.at_entry) {
        credit.lender = call.name;
        credit.owed = now - call.entered;
    }
    credit.owed = MIN(credit.owed, lb_self.credit);
    credit.spent_before = spent_on_credit();
}

static void record_entry(bool polls, lb_time on_credit)
{
    lb_spool_record *end = NULL;
    bool is_after_call = lb_spool_recent(&end) && end[-1].kind == LB_SPOOL_LEAVE;
    bool follows = polls && is_after_call && call.entered - end[-1].time <= MAX_POLL_GAP;
    call.polls_in_a_row = follows ? call.polls_in_a_row + 1 : polls;
    if (call.polls_in_a_row > SINGLE_POLLS) {
        call.leaving.call.computed += call.entered - end[-1].time + on_credit;
        lb_spool_retract();
        call.leaving.call.count++;
        return;
    }
    if (is_after_call)
        end[-1].call.computed += on_credit;
    call.leaving = (lb_spool_record){.kind = LB_SPOOL_LEAVE, .call = {call.name, 1, 0}};
    lb_spool_append((lb_spool_record){call.entered, LB_SPOOL_ENTER, .call = {call.name, 1, 0}});
}

void lb_call_times_enter(lb_mpi_call name, lb_mpi_call_kind kind)
{
    call.is_open = true;
    call.counts = !(kind & (LB_CALL_BEGINS | LB_CALL_ENDS));
    call.name = name;
    call.entered = lb_thread_now();
    lb_time on_credit = repay_credit();
    if (call.counts && threads_inside++ == 0)
        inside_since = call.entered;
    if (lb_process.spool)
        record_entry(kind & LB_CALL_POLLS, on_credit);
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
    note_credit(now);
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
        record_entry(false, 0);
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
