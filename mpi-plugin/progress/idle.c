/* The invariant: a thread sleeps only after QUIET_PASSES whole passes of Open MPI's progress loop,
 * all inside blocking calls, in which no BTL did anything and no activity was counted. The time
 * that has passed can delay a sleep, but never cause one. */
#include "ompi_config.h"

#include "mpi-plugin/progress/idle.h"

#include <sched.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/param.h>

#include "opal/mca/btl/base/base.h"
#include "opal/runtime/opal_progress.h"

#include "common/abi/virtual_time.h"
#include "common/memory.h"
#include "mpi-plugin/compat/compat.h"
#include "mpi-plugin/progress/activity.h"
#include "mpi-plugin/progress/blocking_calls.h"

/* Two passes let a callback pick up what a later one completed, and the waiter see the result. But
 * making a communicator takes one step a pass, a few of which leave no trace, and Open MPI
 * looks at its events only in every eighth pass. */
#define QUIET_PASSES 8

/* A longer pause between two calls means that the program itself has run. */
#define MAX_GAP (20 * LB_MICROSECOND)
#define CALLER_CHECK_PAUSE (500 * LB_MICROSECOND)

/* The peer may need this very core. But a yield that takes long has given a whole time slice to
 * some other work, so there is no further one for a multiple of that time. */
#define YIELD_AFTER (20 * LB_MICROSECOND)
#define LONG_YIELD (500 * LB_MICROSECOND)
#define MAX_TIME_SLICE (10 * LB_MILLISECOND)
#define PAUSE_AFTER_LONG_YIELD 64

/* Shared memory and other threads wake no sleeper, so a sleep is a small part of the wait. */
#define SLEEPS_PER_WAIT 16
#define MAX_SLEEP (2 * LB_MILLISECOND)

/* On the clock all events wake a sleeper. This limit is for Open MPI's timers and the scheduler. */
#define SLEEP_ON_CLOCK (10 * LB_MILLISECOND)

/* A rank that is busy with shared memory is not idle, but Open MPI tells no BTL what the others
 * have done. So their progress functions are called from here, instead of by Open MPI. */
static opal_progress_callback_t adopted[8];
static _Atomic size_t adopted_count;
static opal_progress_callback_t own_callback;

static _Thread_local struct {
    unsigned activity, socket_activity; /* the counts as last seen */
    int quiet_passes;
    lb_time since, left, next_check, next_yield;
} idle;

static bool is_adopted(opal_progress_callback_t function)
{
    for (size_t i = 0; i < adopted_count; i++)
        if (adopted[i] == function)
            return true;
    return false;
}

/* Until stock tcp has a peer, Open MPI looks at its sockets only every 10 ms by the processor's
 * cycle counter. That keeps real time, and would decide when a rank sees its first message. */
static void keep_polling(const mca_btl_base_component_t *btl)
{
    if (lb_virtual_time()->is_on() && strcmp(btl->btl_version.mca_component_name, "tcp") == 0)
        opal_progress_event_users_increment();
}

void lb_idle_begin(int (*callback)(void))
{
    mca_btl_base_selected_module_t *other = NULL;
    OPAL_LIST_FOREACH (other, &mca_btl_base_modules_initialized, mca_btl_base_selected_module_t) {
        keep_polling(other->btl_component);
        opal_progress_callback_t function = other->btl_component->btl_progress;
        if (!function || adopted_count == LB_COUNT(adopted))
            continue;
        if (opal_progress_unregister(function) == OPAL_SUCCESS && !is_adopted(function)) {
            adopted[adopted_count] = function;
            adopted_count++;
        }
    }
    lb_activity_begin();
    own_callback = callback;
    opal_progress_register(callback);
}

void lb_idle_end(void)
{
    if (own_callback)
        opal_progress_unregister(own_callback);
    while (adopted_count > 0)
        opal_progress_register(adopted[--adopted_count]);
    lb_idle_forget();
}

void lb_idle_forget(void)
{
    own_callback = NULL;
    adopted_count = 0;
    lb_activity_end();
}

static bool is_blocking(lb_time now)
{
    if (lb_activity_wait() != LB_WAIT_UNKNOWN)
        return lb_activity_wait() == LB_WAIT_BLOCKS;
    if (now < idle.next_check)
        return false;
    if (lb_blocking_caller())
        return true;
    idle.next_check = now + CALLER_CHECK_PAUSE;
    return false;
}

/* Returns whether anything has happened since the thread's last pass. Asking the idler is a system
 * call, so of the quiet passes only the first and the last do. */
static bool make_progress(const lb_idler *idler)
{
    int count = 0;
    for (size_t i = 0; i < adopted_count; i++)
        count += adopted[i]();
    if (idle.quiet_passes == 0 || idle.quiet_passes == QUIET_PASSES)
        count += idler->progress();
    if (count > 0)
        lb_activity_note();
    unsigned before = idle.activity;
    idle.activity = lb_activity_count();
    return idle.activity != before;
}

/* In a job on one host every message comes through shared memory, so any sleep would delay it. */
static lb_time longest_sleep(lb_time waited)
{
    size_t ranks_here = (size_t)ompi_process_info.num_local_peers + 1;
    if (adopted_count > 0 && ranks_here == ompi_process_info.num_procs)
        return 0;
    bool alone = adopted_count == 0 && !opal_using_threads();
    return alone ? MAX_SLEEP : MIN(waited / SLEEPS_PER_WAIT, MAX_SLEEP);
}

static bool is_surely_blocking(const lb_virtual_time_table *clock)
{
    if (lb_activity_wait() != LB_WAIT_UNKNOWN)
        return lb_activity_wait() == LB_WAIT_BLOCKS;
    return clock->library_call() && lb_is_blocking_call(clock->library_call());
}

/* Only the stack tells whether a call on a window waits, and a look at it is slow. */
static bool is_waiting_on_window(const lb_virtual_time_table *clock)
{
    const char *call = clock->library_call();
    return call && lb_activity_wait() == LB_WAIT_UNKNOWN &&
           strncmp(call, "MPI_Win_", strlen("MPI_Win_")) == 0 &&
           (idle.quiet_passes % QUIET_PASSES || lb_blocking_caller());
}

/* Stock tcp's sockets are served outside any callback, so only the clock library sees that. */
static void progress_on_clock(const lb_virtual_time_table *clock, const lb_idler *idler)
{
    if (adopted_count > 0)
        clock->take_turn();
    bool is_blocking = is_surely_blocking(clock);
    clock->will_wait(is_blocking);
    bool is_active = make_progress(idler);
    unsigned before = idle.socket_activity;
    idle.socket_activity = clock->activity();
    if (is_active || idle.socket_activity != before) {
        idle.quiet_passes = 0;
        if (opal_using_threads())
            clock->wake_neighbours();
    } else if (!is_blocking && !is_waiting_on_window(clock)) {
        idle.quiet_passes = 0;
        clock->note_missed_poll();
    } else if (idle.quiet_passes++ == QUIET_PASSES) {
        idle.quiet_passes = 0;
        clock->await_polled(SLEEP_ON_CLOCK);
    }
}

static void yield_while_spinning(lb_time now)
{
    if (now < idle.next_yield)
        return;
    sched_yield();
    lb_time taken = lb_now() - now;
    if (taken > LONG_YIELD)
        idle.next_yield = now + PAUSE_AFTER_LONG_YIELD * MIN(taken, MAX_TIME_SLICE);
}

int lb_idle_progress(const lb_idler *idler, lb_time spin)
{
    const lb_virtual_time_table *clock = lb_virtual_time();
    if (clock->is_on()) {
        progress_on_clock(clock, idler);
        return 1;
    }
    if (make_progress(idler)) {
        idle.quiet_passes = 0;
        idle.left = idle.next_check = 0;
        return 1;
    }
    lb_time now = lb_now();
    if (idle.left == 0 || (now - idle.left > MAX_GAP && lb_activity_wait() != LB_WAIT_BLOCKS))
        idle.since = now;
    lb_time waited = now - idle.since;
    if (waited < spin || !is_blocking(now)) {
        idle.quiet_passes = 0;
        if (opal_progress_yield_when_idle || waited >= spin)
            sched_yield();
        else if (waited >= YIELD_AFTER)
            yield_while_spinning(now);
    } else if (idle.quiet_passes++ == QUIET_PASSES) {
        idle.quiet_passes = 0;
        lb_time longest = longest_sleep(waited);
        idler->sleep(longest);
        if (longest == 0)
            sched_yield();
    }
    idle.left = lb_now();
    return 1; /* or Open MPI might yield once more */
}
