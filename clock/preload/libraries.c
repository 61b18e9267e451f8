#include "clock/preload/libraries.h"

#include "clock/preload/call_times.h"
#include "clock/preload/clocks.h"
#include "clock/preload/meter.h"
#include "clock/preload/polls.h"
#include "clock/preload/signals.h"
#include "clock/preload/sockets.h"
#include "clock/preload/spins.h"
#include "clock/preload/spool.h"
#include "clock/preload/waits.h"

#define INSIDE(statement)                                                                          \
    do {                                                                                           \
        if (lb_enter(0)) {                                                                         \
            statement;                                                                             \
            lb_leave();                                                                            \
        }                                                                                          \
    } while (0)

static bool is_on(void)
{
    return lb_self.slot;
}

static lb_time real_now(void)
{
    return lb_real_now().nanoseconds;
}

static void begin_call(const char *name, bool polls)
{
    lb_self.library_calls++;
    lb_self.library_polls = polls;
    lb_self.library_depth++;
    lb_self.library_call = name;
    lb_self.library_entered = lb_thread_now();
    lb_self.cpu_time_at_entry = lb_self.cpu_time;
    lb_note_call();
}

static void set_work_in_call(bool works)
{
    lb_self.work_depth += works - lb_self.works_in_call;
    lb_self.works_in_call = works;
}

/* A real MPI polls while it waits, and programs that time it with clock() rely on that. */
static void end_call(void)
{
    set_work_in_call(false);
    lb_finish_wakes();
    lb_call_times_leave();
    lb_time waited =
        lb_thread_now() - lb_self.library_entered - (lb_self.cpu_time - lb_self.cpu_time_at_entry);
    if (waited > 0) {
        lb_self.waited += waited;
        lb_process.cpu_time += waited;
    }
    lb_self.library_depth--;
    lb_self.library_call = NULL;
    lb_self.may_read_late = lb_self.will_wait = false;
}

void lb_enter_library(const char *name)
{
    if (lb_self.library_depth)
        lb_self.library_depth++;
    else
        INSIDE(begin_call(name, false));
}

void lb_enter_mpi(lb_mpi_call call, lb_mpi_call_kind kind)
{
    if (lb_self.library_depth)
        lb_self.library_depth++;
    else
        INSIDE(lb_call_times_enter(call, kind);
               begin_call(lb_mpi_call_name(call), kind & LB_CALL_POLLS));
}

void lb_leave_library(void)
{
    if (lb_self.library_depth > 1)
        lb_self.library_depth--;
    else if (lb_self.library_depth)
        INSIDE(end_call());
}

static const char *library_call(void)
{
    return lb_self.library_call;
}

void lb_begin_work(void)
{
    INSIDE(lb_self.work_depth++);
}

void lb_end_work(void)
{
    INSIDE(lb_self.work_depth -= lb_self.work_depth > 0);
}

static void launch(bool launches, bool aligns)
{
    lb_process.is_launching = launches;
    if (aligns)
        lb_align_with_launch(0);
}

void lb_set_launching(bool launches, bool aligns)
{
    INSIDE(launch(launches, aligns));
}

static void charge_message(void)
{
    INSIDE(lb_spend(lb_process.page->overhead));
}

static void take_turn(void)
{
    INSIDE(lb_take_turn());
}

static void wake_neighbours(void)
{
    if (lb_self.slot)
        lb_notify_later(LB_NOTICE_FOR_NEIGHBOURS);
}

static void will_wait(bool waits)
{
    lb_self.will_wait = waits && lb_self.library_depth;
}

static void await_polled(lb_time longest)
{
    INSIDE(lb_await_polled(longest));
}

static void note_missed_poll(void)
{
    INSIDE(lb_note_missed_poll());
}

static void hold(bool holds)
{
    INSIDE(lb_self.slot->holds_clock = holds);
}

static void hold_without_limit(bool holds)
{
    INSIDE(lb_self.slot->holds_without_limit = holds);
}

static void note_escape(const char *what)
{
    INSIDE(lb_note_escape(lb_process.name, what));
}

static void leave_clock(void)
{
    INSIDE(lb_take_turn(); lb_exit_clock((lb_futex_wake){0}));
}

static lb_blocked_call blocked_call(pid_t thread)
{
    lb_blocked_call call = {0};
    INSIDE(call = lb_blocked_call_of(thread));
    return call;
}

static void freeze(pid_t group, bool freezes)
{
    INSIDE(lb_signals_freeze(group, freezes));
}

static lb_time round_trip(const struct sockaddr_in *local, const struct sockaddr_in *remote)
{
    lb_time time = 0;
    INSIDE(time = lb_round_trip(local, remote));
    return time;
}

static uint32_t begin_rank(uint32_t job, uint32_t rank)
{
    INSIDE(lb_spool_begin_rank(job, rank); lb_call_times_begin_rank());
    return lb_self.slot ? lb_self.slot->number : 0;
}

static const lb_call_times *end_rank(void)
{
    const lb_call_times *times = NULL;
    INSIDE(times = lb_call_times_end_rank());
    return times;
}

static bool is_traced(void)
{
    return lb_process.spool > 0;
}

static void trace(lb_spool_record record)
{
    if (is_traced())
        INSIDE(record.time = lb_thread_now(); lb_spool_append(record));
}

static lb_actor act_as(lb_actor actor)
{
    lb_actor before = lb_self.slot ? lb_self.slot->actor : actor;
    if (lb_self.slot)
        lb_self.slot->actor = actor;
    return before;
}

static lb_open_call open_call(void)
{
    return (lb_open_call){lb_self.library_calls,
                          !lb_is_in_library() || (lb_self.library_depth && lb_self.library_polls)};
}

static bool work_in_call(bool works)
{
    bool worked = lb_self.works_in_call;
    if (works != worked && lb_self.library_depth)
        INSIDE(set_work_in_call(works));
    return worked;
}

static void expect_launch_spins(void)
{
    INSIDE(lb_process.spins_in_launch = true);
}

LB_EXPORTED const lb_virtual_time_table lb_virtual_time_functions = {
    .is_on = is_on,
    .real_now = real_now,
    .enter_library = lb_enter_library,
    .leave_library = lb_leave_library,
    .library_call = library_call,
    .begin_work = lb_begin_work,
    .end_work = lb_end_work,
    .charge_message = charge_message,
    .take_turn = take_turn,
    .wake_neighbours = wake_neighbours,
    .activity = lb_activity,
    .will_wait = will_wait,
    .await_polled = await_polled,
    .note_missed_poll = note_missed_poll,
    .hold = hold,
    .hold_without_limit = hold_without_limit,
    .note_escape = note_escape,
    .leave_clock = leave_clock,
    .blocked_call = blocked_call,
    .freeze = freeze,
    .round_trip = round_trip,
    .begin_rank = begin_rank,
    .end_rank = end_rank,
    .is_traced = is_traced,
    .trace = trace,
    .act_as = act_as,
    .enter_mpi = lb_enter_mpi,
    .open_call = open_call,
    .work_in_call = work_in_call,
    .expect_launch_spins = expect_launch_spins,
    .charged_reduction = lb_charged_reduction};
