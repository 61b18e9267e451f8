#include "clock/preload/spins.h"

#include <string.h>
#include <sys/param.h>

#include "clock/preload/clocks.h"
#include "clock/preload/machine.h"
#include "clock/preload/meter.h"
#include "clock/preload/turns.h"
#include "clock/preload/waits.h"

#define STANDSTILL (200 * LB_MICROSECOND) /* of real CPU time without a change of state */
#define SIGHTINGS 3
#define SAMPLES 12 /* of a spin's states */
/* Sightings of those that show a wait to go on. A thread that leaves the loop may give one. */
#define RETURNS 2
#define SLEEPS_A_WAIT 64
/* A launch's time does not count, but each look costs real time. */
#define LAUNCH_SLEEPS_A_WAIT 2

/* A loop that makes this many calls at one instant waits for something, so they take time. */
#define MAX_CALLS_AT_INSTANT 20000
#define CALL_TIME ((lb_time)100)

/* The verdict names a process that is seen to spin so often, and at one in so many checkpoints. */
#define MIN_PAUSES 10
#define PAUSE_SHARE 50

static LB_THREAD_LOCAL struct {
    lb_time began, resumed;
    unsigned calls;
    uint64_t states[SAMPLES]; /* of the wait that began then */
} spin;

/* What the checkpoints have seen since the thread's last sleep or call. */
static LB_THREAD_LOCAL struct look {
    uint64_t state, samples[SAMPLES];
    unsigned sightings, sample_count, returns;
    lb_time cpu_time;
} look;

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

static bool stands_still(uint64_t state)
{
    if (!look.sightings || state != look.state) {
        look.state = state;
        look.sightings = 0;
        look.cpu_time = lb_real_cpu_time();
    }
    return ++look.sightings >= SIGHTINGS && lb_real_cpu_time() - look.cpu_time >= STANDSTILL;
}

static bool is_of_last_wait(uint64_t state)
{
    for (size_t i = 0; i < SAMPLES; i++)
        if (state == spin.states[i])
            return true;
    return false;
}

/* The sleeps grow with the wait. A loop has several states, and a checkpoint finds one by chance,
 * so a wait is a new one only if none of many samples was among those of the last. */
static bool is_waiting(uint64_t state)
{
    look.returns += is_of_last_wait(state);
    if (look.sample_count || stands_still(state))
        look.samples[look.sample_count++] = state;
    if (look.sample_count == SAMPLES && !look.returns) {
        memcpy(spin.states, look.samples, sizeof spin.states);
        spin.began = spin.resumed;
    }
    return look.sample_count == SAMPLES || look.returns == RETURNS;
}

static lb_time pause_after(lb_time waited)
{
    return MAX(waited / SLEEPS_A_WAIT, LB_MICROSECOND);
}

static void look_afresh(void)
{
    spin.resumed = lb_thread_now();
    spin.calls = lb_self.calls_at_instant;
    look = (struct look){0};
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
    if (lb_thread_now() != spin.resumed || lb_self.calls_at_instant != spin.calls) {
        look_afresh();
        spin.began = spin.resumed;
        memset(spin.states, 0, sizeof spin.states);
    }
    uint64_t state = lb_state_digest(context);
    if (!(launches ? stands_still(state) : is_waiting(state)))
        return;
    look_afresh(); /* A signal's handler may run during the sleep, and meet a checkpoint. */
    lb_time waited = spin.resumed - spin.began;
    if (launches)
        lb_align_with_launch(waited / LAUNCH_SLEEPS_A_WAIT);
    else
        lb_block(&(lb_blocking){.deadline = spin.resumed + pause_after(waited)});
    look_afresh();
}

/* A long loop that waits for nothing pays too, but never more than CALL_TIME a call. */
static void let_others_run(void)
{
    static LB_THREAD_LOCAL lb_time began, resumed;
    if (lb_thread_now() != resumed)
        began = lb_thread_now();
    lb_spend(MIN(pause_after(lb_thread_now() - began), MAX_CALLS_AT_INSTANT * CALL_TIME));
    lb_take_turn();
    resumed = lb_thread_now();
}

void lb_note_call(void)
{
    if (++lb_self.calls_at_instant <= MAX_CALLS_AT_INSTANT || lb_process.role == LB_ROLE_LAUNCHER)
        return;
    if (lb_process.role == LB_ROLE_PROGRAM && lb_process.speed == 0 && !lb_process.is_launching)
        let_others_run();
    else
        lb_spend(CALL_TIME);
}
