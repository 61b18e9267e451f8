/* The invariant: a thread sleeps only after QUIET_PASSES passes within one blocking call, during
 * which no thread of its rank has made progress. Whatever ends the sleep is then either a socket in
 * UCX's epoll set, or another thread, which wakes its neighbours. */
#include "mpi-plugin/mpich/progress.h"

#include <pthread.h>
#include <ucp/api/ucp.h>

#include "common/abi/virtual_time.h"
#include "mpi-plugin/mpich/job.h"
#include "mpi-plugin/mpich/work.h"
#include "mpi-plugin/rank/profile.h"

/* The schedule of a nonblocking collective takes a step in each pass, and some leave no trace. */
#define QUIET_PASSES 8

/* For what no descriptor shows, such as a generalised request. */
#define LONGEST_SLEEP (10 * LB_MILLISECOND)

/* So many passes that find a socket ready and do nothing with it have to let time pass. */
#define MAX_VAIN_PASSES 1000

typedef enum {
    NO_PAUSE,
    MISSED_POLL,
    SLEEP,
} pause_kind;

/* UCX's timers would count the processor's cycles, which keep real time, and it would time those in
 * a loop that never ends while the clock stands still. With this it asks gettimeofday. */
LB_WRAPPER int ucs_arch_x86_enable_rdtsc = UCS_NO;

static bool has_locks;
static _Atomic unsigned activity; /* of all threads */

static _Thread_local struct {
    uint64_t call;
    unsigned activity, quiet_passes, vain_passes;
    pause_kind owed; /* until the lock is released */
} idle;

void lb_progress_expect_locks(void)
{
    has_locks = true;
}

static void pause_if_owed(void)
{
    const lb_virtual_time_table *clock = lb_virtual_time();
    pause_kind owed = idle.owed;
    idle.owed = NO_PAUSE;
    bool worked = lb_work_suspend();
    if (owed == MISSED_POLL)
        clock->note_missed_poll();
    else if (owed == SLEEP && idle.activity == activity)
        clock->await_polled(LONGEST_SLEEP);
    lb_work_resume(worked);
}

LB_WRAPPER int pthread_mutex_unlock(pthread_mutex_t *mutex)
{
    int result = LB_ORIGINAL(pthread_mutex_unlock)(mutex);
    if (idle.owed)
        pause_if_owed();
    return result;
}

static pause_kind pause_after_pass(lb_open_call call)
{
    bool is_quiet = idle.activity == activity;
    if (!is_quiet || call.serial != idle.call)
        idle.quiet_passes = 0;
    idle.activity = activity;
    idle.call = call.serial;
    if (!is_quiet)
        return NO_PAUSE;
    if (call.polls)
        return MISSED_POLL;
    return ++idle.quiet_passes % QUIET_PASSES ? NO_PAUSE : SLEEP;
}

/* UCX's own blocking functions loop without releasing the lock, and so pause at their next pass. */
LB_WRAPPER unsigned ucp_worker_progress(ucp_worker_h worker)
{
    const lb_virtual_time_table *clock = lb_virtual_time();
    lb_open_call call = clock->open_call();
    if (idle.owed)
        pause_if_owed();
    if (!call.polls)
        lb_profile_wait();
    bool worked = lb_work_suspend();
    unsigned socket_activity = clock->activity();
    unsigned count = LB_ORIGINAL(ucp_worker_progress)(worker);
    if (count || socket_activity != clock->activity())
        lb_progress_note_activity();
    idle.owed = pause_after_pass(call);
    idle.vain_passes = count || socket_activity == clock->activity() ? 0 : idle.vain_passes + 1;
    if (idle.vain_passes > MAX_VAIN_PASSES)
        idle.owed = MISSED_POLL;
    if (idle.owed && !has_locks)
        pause_if_owed();
    lb_work_resume(worked);
    return count;
}

void lb_progress_note_activity(void)
{
    activity++;
    if (has_locks)
        lb_virtual_time()->wake_neighbours();
}
