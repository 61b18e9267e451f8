#include "clock/preload/spins.h"

#include <sys/param.h>

#include "clock/preload/clocks.h"
#include "clock/preload/machine.h"
#include "clock/preload/meter.h"
#include "clock/preload/turns.h"
#include "clock/preload/waits.h"

#define STANDSTILL (200 * LB_MICROSECOND) /* of real CPU time without a change of state */
#define SIGHTINGS 3
#define SLEEPS_A_WAIT 64
/* A launch's time does not count, but each look costs real time. */
#define LAUNCH_SLEEPS_A_WAIT 2

/* The verdict names a process that is seen to spin so often, and at one in so many checkpoints. */
#define MIN_PAUSES 10
#define PAUSE_SHARE 50

static LB_THREAD_LOCAL struct {
    uint64_t state;
    unsigned sightings, calls;
    lb_time cpu_time, began, resumed;
} spin;

/* A charged spin ends only at a checkpoint, and so reads too long. */
static void count_pause(const ucontext_t *context)
{
    static _Atomic unsigned checkpoints, pauses;
    static _Atomic bool is_noted;
    checkpoints++;
    if (lb_is_pausing(context) && ++pauses >= MIN_PAUSES && pauses > checkpoints / PAUSE_SHARE &&
        !atomic_exchange(&is_noted, true))
        lb_note_escape(lb_process.name, "spins on memory, which reads too long; have it wait with "
                                        "a lock, a condition or sched_yield");
}

void lb_follow_spin(ucontext_t *context)
{
    bool launches = lb_process.is_launching && lb_process.spins_in_launch;
    if (lb_process.role != LB_ROLE_PROGRAM || (lb_is_in_library() && !launches))
        return;
    if (lb_process.speed > 0 && !launches) {
        count_pause(context);
        return;
    }
    /* In a virtual machine, a thread's CPU time can grow while it stands at one instruction. */
    if (lb_is_held_up(context))
        return;
    /* A loop that makes calls is lb_note_call's business, however alike its passes look. */
    bool has_gone_on = lb_thread_now() != spin.resumed || lb_self.calls_at_instant != spin.calls;
    uint64_t state = lb_state_digest(context);
    if (has_gone_on || state != spin.state)
        spin.sightings = 0;
    /* One loop can be seen in several states. Chance must not decide when a launch goes on. */
    if (has_gone_on || (state != spin.state && !launches))
        spin.began = spin.resumed = lb_thread_now();
    spin.state = state;
    spin.calls = lb_self.calls_at_instant;
    if (!spin.sightings++)
        spin.cpu_time = lb_real_cpu_time();
    if (spin.sightings < SIGHTINGS || lb_real_cpu_time() - spin.cpu_time < STANDSTILL)
        return;
    lb_time sleep = MAX((spin.resumed - spin.began) / SLEEPS_A_WAIT, LB_MICROSECOND);
    if (launches)
        lb_align_with_launch((spin.resumed - spin.began) / LAUNCH_SLEEPS_A_WAIT);
    else
        lb_block(&(lb_blocking){.deadline = spin.resumed + sleep});
    spin.resumed = lb_thread_now();
    spin.calls = lb_self.calls_at_instant;
    spin.sightings = 0;
}
