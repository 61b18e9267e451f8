#include "clock/preload/turns.h"

#include <errno.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/param.h>
#include <sys/prctl.h>

#include "clock/preload/call_times.h"
#include "clock/preload/meter.h"
#include "clock/preload/signals.h"
#include "clock/preload/timers.h"

/* Real times. */
#define LONG_RUN (100 * LB_MICROSECOND) /* is worth another processor */
#define ENDLESS_LOOP_SUSPECTED LB_SECOND

/* Checkpoints with no turn or call. They take about 20 ms, and stop while the thread has no
 * processor. */
#define SPIN_SUSPECTED 48

#define SHORT_TURNS 3 /* in a row, after which a thread goes back to the home processor */
#define NOT_PINNED (-1)
#define UNKNOWN_PIN (-2) /* as inherited from the thread's maker */

#define MAX_WAKES 8
#define SPIN_STEP (10 * LB_MICROSECOND) /* emulated */

static cpu_set_t processors;

static LB_THREAD_LOCAL struct {
    lb_futex_wake all[MAX_WAKES];
    size_t count;
} wakes;

static LB_THREAD_LOCAL struct {
    int pinned_to;
    unsigned short_turns, checkpoints, calls;
    lb_real_time turn_real; /* when the turn began */
} placement;

void lb_turns_prepare(void)
{
    lb_syscall(SYS_sched_getaffinity, 0, sizeof processors, &processors);
    /* Then the timekeeper gets to sleep before a thread that it has woken runs. */
    lb_syscall(SYS_sched_setscheduler, 0, SCHED_BATCH, &(struct sched_param){0});
}

bool lb_enter(lb_time overhead)
{
    if (!lb_self.slot || lb_self.is_inside)
        return false;
    lb_self.is_inside = true;
    lb_self.selector = SYSCALL_DISPATCH_FILTER_ALLOW;
    atomic_signal_fence(memory_order_seq_cst);
    lb_meter_stop(overhead);
    return true;
}

static bool is_launching(void)
{
    return lb_process.is_launching || lb_process.role == LB_ROLE_LAUNCHER;
}

void lb_leave(void)
{
    if (lb_self.is_checkpoint_pending && lb_self.slot)
        lb_checkpoint();
    if (lb_self.slot)
        atomic_store_explicit(&lb_self.slot->is_launching,
                              is_launching() && !lb_process.spins_in_launch, memory_order_relaxed);
    lb_meter_start();
    atomic_signal_fence(memory_order_seq_cst);
    lb_self.selector = lb_self.slot ? SYSCALL_DISPATCH_FILTER_BLOCK : SYSCALL_DISPATCH_FILTER_ALLOW;
    lb_self.is_inside = false;
    if (lb_self.deferred_signals)
        lb_signals_release();
}

lb_time lb_thread_now(void)
{
    return lb_process.role == LB_ROLE_LAUNCHER
               ? lb_real_now().nanoseconds
               : lb_self.turn_began + lb_self.work - lb_self.work_at_turn;
}

static void call_keeper(const lb_thread_slot *slot)
{
    lb_clock_part *part = lb_process.part;
    lb_part_call_attention(part, (uint32_t)(slot - part->slots));
    uint32_t sleep = lb_process.page->sleep;
    if (sleep && part->rung != sleep && atomic_exchange(&part->rung, sleep) != sleep)
        lb_syscall(SYS_write, lb_process.doorbell, &(uint64_t){1}, sizeof(uint64_t));
}

void lb_notify_later(lb_thread_notice notices)
{
    lb_self.slot->notices |= notices;
}

void lb_notify(lb_thread_notice notices)
{
    lb_notify_later(notices);
    call_keeper(lb_self.slot);
}

static void report(lb_thread_state state)
{
    atomic_store_explicit(&lb_self.slot->work, lb_self.work, memory_order_release);
    atomic_store_explicit(&lb_self.slot->state, state, memory_order_release);
    lb_self.has_turn = false;
    call_keeper(lb_self.slot);
}

static void run_on(const cpu_set_t *set)
{
    lb_syscall(SYS_sched_setaffinity, 0, sizeof *set, set);
}

void lb_unpin(void)
{
    if (placement.pinned_to != NOT_PINNED)
        run_on(&processors);
    placement.pinned_to = NOT_PINNED;
    placement.short_turns = 0;
}

/* Waking another processor costs several times a switch on the same one. So threads that take
 * short turns share the timekeeper's. Starting a job is work for all processors. */
static void choose_processor(void)
{
    int home = (int)(lb_process.page->home % CPU_SETSIZE);
    if (is_launching()) {
        lb_unpin();
    } else if (placement.pinned_to != home && ++placement.short_turns >= SHORT_TURNS) {
        cpu_set_t only = {0};
        CPU_SET(home, &only);
        run_on(&only);
        placement.pinned_to = home;
    }
}

static void leave_home(void)
{
    cpu_set_t others = processors;
    CPU_CLR(lb_process.page->home % CPU_SETSIZE, &others);
    if (placement.pinned_to != NOT_PINNED)
        run_on(&others);
    lb_unpin();
}

static void look_outside(const lb_outside *outside)
{
    bool is_due =
        lb_real_is_set(outside->deadline) && lb_real_has_come(outside->deadline, lb_real_now());
    if (is_due || (!outside->word && outside->pause))
        lb_notify(LB_NOTICE_RECHECK);
    else if (outside->word && *outside->word != outside->value)
        lb_notify(LB_NOTICE_FUTEX_CHANGED);
}

static unsigned await_turn(lb_outside outside)
{
    lb_thread_slot *slot = lb_self.slot;
    for (uint32_t state = 0; (state = slot->state) != LB_SLOT_STATE_RUNNING;) {
        lb_time pause = outside.pause ? outside.pause : LB_NEVER;
        lb_time left =
            lb_real_is_set(outside.deadline) ? -lb_real_since(outside.deadline) : LB_NEVER;
        struct timespec timeout = lb_timespec_of(MIN(pause, left));
        if (lb_syscall(SYS_futex, &slot->state, FUTEX_WAIT, state,
                       MIN(pause, left) == LB_NEVER ? NULL : &timeout) != -ETIMEDOUT)
            continue;
        look_outside(&outside);
        if (left <= pause)
            outside.deadline = (lb_real_time){0};
    }
    lb_call_times_correct(
        (lb_stretch){lb_self.turn_began, lb_self.work - lb_self.work_at_turn, slot->worked_until});
    if (slot->now != lb_self.turn_began)
        lb_self.calls_at_instant = 0;
    lb_self.turn_began = slot->now;
    lb_self.work_at_turn = lb_self.work;
    lb_self.turns++;
    lb_self.has_turn = lb_self.may_read_late = true;
    lb_self.is_checkpoint_pending = false;
    placement.turn_real = lb_real_now();
    placement.checkpoints = 0;
    lb_meter_forget();
    return slot->woken_by;
}

static unsigned park(lb_wait wait, lb_futex_wake wake, lb_outside outside)
{
    bool is_interrupted = !wait.deadline && lb_is_in_library();
    if (is_interrupted)
        lb_process.interrupted_threads++;
    lb_self.slot->wait = wait;
    lb_self.slot->wake = wake;
    report(LB_SLOT_STATE_WAITING);
    if (outside.word && *outside.word != outside.value)
        lb_notify(LB_NOTICE_FUTEX_CHANGED);
    if (lb_self.deferred_signals && wait.deadline)
        lb_notify(LB_NOTICE_RECHECK);
    choose_processor();
    unsigned woken_by = await_turn(outside);
    if (is_interrupted && lb_process.interrupted_threads-- > 0 && lb_process.has_spinners)
        lb_notify_later(LB_NOTICE_FOR_NEIGHBOURS);
    lb_timers_fire();
    return woken_by;
}

void lb_finish_wakes(void)
{
    for (size_t i = 0; i < wakes.count; i++)
        park((lb_wait){0}, wakes.all[i], (lb_outside){0});
    wakes.count = 0;
}

static bool is_at_turn(void)
{
    return lb_self.has_turn && lb_self.work == lb_self.work_at_turn;
}

/* A launch is mostly threads that wake each other and wait, which is spared a third of its turns.
 */
void lb_wake(lb_futex_wake wake)
{
    if (is_launching() && is_at_turn() && wake.futex.owner && !lb_self.slot->has_early_wake) {
        lb_self.slot->early_wake = wake;
        lb_self.slot->has_early_wake = true;
        return;
    }
    wakes.all[wakes.count++] = wake;
    if (!lb_self.library_depth || wakes.count == MAX_WAKES)
        lb_finish_wakes();
}

/* A wait for descriptors has seen them empty, which a turn in between would make stale. */
unsigned lb_park(lb_wait wait, lb_futex_wake wake, lb_outside outside)
{
    bool had_wakes = wakes.count > 0;
    lb_finish_wakes();
    return had_wakes && wait.for_descriptors ? LB_WOKEN_BY_NEIGHBOUR : park(wait, wake, outside);
}

void lb_take_turn(void)
{
    if (!is_at_turn())
        lb_park((lb_wait){0}, (lb_futex_wake){0}, (lb_outside){0});
}

bool lb_may_read(void)
{
    return is_at_turn() || (lb_self.has_turn && lb_self.may_read_late);
}

void lb_take_turn_to_read(void)
{
    if (!lb_may_read())
        lb_take_turn();
}

/* Spinning inside a library is free, so the clock would stand still for ever while the thread that
 * holds the lock waits for its turn. */
static bool gives_way(lb_time ran)
{
    if (ran < LONG_RUN || !lb_is_in_library() || lb_self.work_depth || lb_process.is_launching ||
        !(wakes.count || (lb_process.interrupted_threads && lb_process.program_threads > 1)))
        return false;
    lb_process.has_spinners = true;
    lb_park((lb_wait){wakes.count ? 0 : lb_thread_now() + SPIN_STEP, .for_neighbours = true},
            (lb_futex_wake){0}, (lb_outside){0});
    return true;
}

/* Lets the head node's daemons have a turn, so that a job that never ends can be cancelled. */
static void borrow_a_nanosecond(void)
{
    lb_self.work++;
    lb_self.credit++;
    lb_self.credit_ends = LB_NEVER;
    lb_take_turn();
}

/* Threads that share memory must not drift apart, or one would see what another has yet to do. So
 * these wait for the clock here, as does one that a timer may interrupt. Any other only reports.
 * Free computation takes no time, and is interrupted only to let others run while a thread spins.
 */
void lb_checkpoint(void)
{
    lb_self.is_checkpoint_pending = false;
    lb_time ran = lb_real_since(placement.turn_real);
    if (gives_way(ran))
        return;
    if (ran >= LONG_RUN) {
        leave_home();
        lb_self.slot->processor = (uint32_t)sched_getcpu();
    }
    if (lb_process.speed == 0 && ran > ENDLESS_LOOP_SUSPECTED && !is_launching())
        borrow_a_nanosecond();
    bool has_other_threads = lb_process.program_threads > 1;
    if (placement.calls != lb_self.calls_at_instant)
        placement.checkpoints = 0;
    placement.calls = lb_self.calls_at_instant;
    bool may_spin = ++placement.checkpoints > SPIN_SUSPECTED && has_other_threads &&
                    lb_process.speed == 0 && !lb_is_in_library();
    if (may_spin)
        lb_spend(1);
    /* Readings of the clock are work too. If the turn ended here for their sake, real time would
     * decide whether the process's other threads run before this one's next step or after it. */
    bool keeps_turn = lb_process.speed == 0 && lb_self.has_turn && !may_spin &&
                      lb_timers_next() > lb_thread_now();
    bool has_worked = lb_self.work != lb_self.work_at_turn && !keeps_turn;
    bool is_polling = lb_self.will_wait && !lb_self.work_depth;
    bool is_timed = (lb_process.speed > 0 && !is_polling) || !lb_is_in_library();
    if (has_worked && is_timed && (has_other_threads || lb_timers_next() <= lb_thread_now())) {
        placement.short_turns = 0;
        lb_take_turn();
    } else if (has_worked && (is_timed || !lb_self.has_turn)) {
        report(LB_SLOT_STATE_RUNNING);
    } else if (ran >= LONG_RUN) {
        call_keeper(lb_self.slot); /* It is alive, and may be back from a stop. */
    }
}

void lb_go_away(void)
{
    report(LB_SLOT_STATE_AWAY);
}

void lb_exit_clock(lb_futex_wake wake)
{
    lb_unpin();
    lb_self.slot->wake = wake;
    report(LB_SLOT_STATE_EXITED);
    lb_self.slot = NULL;
}

static lb_actor usual_actor(void)
{
    if (lb_process.role != LB_ROLE_PROGRAM)
        return LB_ACTOR_DAEMON;
    return lb_self.is_helper ? LB_ACTOR_LIBRARY : LB_ACTOR_PROGRAM;
}

lb_thread_slot *lb_claim_slot(void)
{
    lb_clock_part *part = lb_process.part;
    for (uint32_t number = 0; number < LB_MAX_THREADS; number++) {
        lb_thread_slot *slot = &part->slots[number];
        uint32_t state = LB_SLOT_STATE_FREE;
        if (slot->state != state ||
            !atomic_compare_exchange_strong(&slot->state, &state, LB_SLOT_STATE_CLAIMED))
            continue;
        for (uint32_t used = part->slots_used;
             used <= number && !atomic_compare_exchange_weak(&part->slots_used, &used, number + 1);)
            continue;
        slot->notices = slot->holds_clock = slot->holds_without_limit = slot->is_replacing = 0;
        slot->work = slot->alarm = 0;
        slot->blocked.serial = 0;
        slot->has_early_wake = false;
        slot->is_launching = is_launching();
        slot->wait = (lb_wait){0};
        slot->wake = (lb_futex_wake){0};
        slot->domain = lb_process.domain;
        slot->actor = usual_actor();
        return slot;
    }
    return NULL;
}

void lb_announce(lb_thread_slot *slot, pid_t process, pid_t thread)
{
    slot->process = process;
    slot->thread = thread;
    atomic_compare_exchange_strong(&slot->state, &(uint32_t){LB_SLOT_STATE_CLAIMED},
                                   LB_SLOT_STATE_WAITING);
    call_keeper(slot);
}

bool lb_start_dispatch(void)
{
    return lb_syscall(SYS_prctl, PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, lb_exempt_begin,
                      lb_exempt_end - lb_exempt_begin, &lb_self.selector) == 0;
}

bool lb_adopt_slot(lb_thread_slot *slot)
{
    lb_self.is_inside = true;
    lb_self.selector = SYSCALL_DISPATCH_FILTER_ALLOW;
    lb_self.slot = slot;
    lb_self.work = slot->work;
    slot->actor = usual_actor();
    placement.pinned_to = UNKNOWN_PIN;
    placement.short_turns = 0;
    await_turn((lb_outside){0});
    return lb_start_dispatch();
}
