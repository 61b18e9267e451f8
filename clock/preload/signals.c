#include "clock/preload/signals.h"

#include <errno.h>
#include <sys/param.h>

#include "clock/preload/spins.h"
#include "clock/preload/waits.h"

#define SA_RESTORER 0x04000000
#define SIGNALS 64
#define CANCEL_SIGNAL 32 /* glibc's, for pthread_cancel */
#define BIT(number) (UINT64_C(1) << ((number)-1))
#define RESERVED (BIT(SIGSYS) | BIT(LB_CHECKPOINT_SIGNAL))
#define FAULTS (BIT(SIGSEGV) | BIT(SIGBUS) | BIT(SIGILL) | BIT(SIGFPE) | BIT(SIGTRAP))
#define CHECKPOINT_OVERHEAD (2 * LB_MICROSECOND) /* real: the interrupt, and the signal's frame */

/* As the kernel has it. */
typedef struct {
    union {
        void (*plain)(int);
        void (*informed)(int, siginfo_t *, void *);
    } handler;
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
} action;

static action actions[SIGNALS + 1]; /* the program's */

static bool is_handled(const action *one)
{
    return one->handler.plain != SIG_DFL && one->handler.plain != SIG_IGN;
}

static uint64_t *mask_of(ucontext_t *context)
{
    return (uint64_t *)&context->uc_sigmask;
}

static long change_mask(int how, uint64_t mask, uint64_t *old)
{
    return lb_syscall(SYS_rt_sigprocmask, how, &mask, old, sizeof mask);
}

static long install(int number, const action *one, action *old)
{
    return lb_syscall(SYS_rt_sigaction, number, one, old, sizeof one->mask);
}

static void defer(int number, siginfo_t *information, ucontext_t *context)
{
    change_mask(SIG_BLOCK, BIT(number), NULL);
    *mask_of(context) |= BIT(number);
    lb_syscall(SYS_rt_tgsigqueueinfo, lb_syscall(SYS_getpid), lb_syscall(SYS_gettid), number,
               information);
    lb_self.deferred_signals |= BIT(number);
    if (lb_self.slot && lb_self.slot->state == LB_SLOT_STATE_WAITING)
        lb_notify(LB_NOTICE_RECHECK);
}

/* Since 2.41, glibc cancels a thread only if the signal finds it at the system call of a
 * cancellation point. The thread waits inside this library instead, so it is shown at that call. */
static void run_cancellation(const action *chosen, siginfo_t *information)
{
    ucontext_t shown = {0};
    *lb_next_instruction(&shown) = lb_self.cancelled_at;
    lb_self.cancelled_at = 0;
    chosen->handler.informed(CANCEL_SIGNAL, information, &shown);
}

static void on_signal(int number, siginfo_t *information, void *context)
{
    action chosen = actions[number];
    if (lb_self.is_inside && !(BIT(number) & FAULTS && information->si_code > 0)) {
        defer(number, information, context);
        return;
    }
    if (chosen.flags & SA_RESETHAND) {
        actions[number] = (action){0};
        if (!(BIT(number) & RESERVED))
            install(number, &actions[number], NULL);
    }
    if (is_handled(&chosen) && number == CANCEL_SIGNAL && lb_self.cancelled_at)
        run_cancellation(&chosen, information);
    else if (is_handled(&chosen))
        chosen.handler.informed(number, information, context);
}

void lb_signals_pass_reserved(int number, siginfo_t *information, void *context)
{
    if (number == SIGSYS && actions[number].handler.plain == SIG_DFL) {
        install(number, &actions[number], NULL);
        lb_syscall(SYS_tkill, lb_syscall(SYS_gettid), number);
    } else if (is_handled(&actions[number]) && (number != SIGSYS || !lb_self.is_inside)) {
        on_signal(number, information, context);
    }
}

static void on_checkpoint(int number, siginfo_t *information, void *context)
{
    int cause = errno;
    if (information->si_code != SI_TKILL || information->si_pid != lb_process.page->keeper) {
        lb_signals_pass_reserved(number, information, context);
    } else if (!lb_self.lent && lb_enter(CHECKPOINT_OVERHEAD)) {
        lb_follow_spin(context);
        lb_checkpoint();
        lb_leave();
    } else {
        lb_self.is_checkpoint_pending = true;
    }
    errno = cause;
}

void lb_signals_prepare(void (*on_system_call)(int, siginfo_t *, void *))
{
    action own = {
        {.informed = on_system_call}, SA_SIGINFO | SA_NODEFER | SA_RESTORER, lb_signal_return, 0};
    install(SIGSYS, &own, &actions[SIGSYS]);
    own.handler.informed = on_checkpoint;
    install(LB_CHECKPOINT_SIGNAL, &own, &actions[LB_CHECKPOINT_SIGNAL]);
    change_mask(SIG_UNBLOCK, RESERVED, NULL);
}

void lb_signals_release(void)
{
    change_mask(SIG_UNBLOCK, __atomic_exchange_n(&lb_self.deferred_signals, 0, __ATOMIC_RELAXED),
                NULL);
}

bool lb_signals_run_handlers(void)
{
    bool restarts = true;
    for (int number = 1; number <= SIGNALS; number++)
        if (lb_self.deferred_signals & BIT(number))
            restarts &= (actions[number].flags & SA_RESTART) != 0;
    const lb_call *call = lb_self.call;
    if (lb_self.deferred_signals & BIT(CANCEL_SIGNAL) && call && call->context)
        lb_self.cancelled_at = lb_restart_address(call);
    lb_self.call = NULL; /* A handler may jump out. */
    lb_leave();
    lb_enter(0);
    lb_self.call = call;
    lb_take_turn();
    return restarts;
}

/* A deferred signal that the program now blocks simply stays pending. */
uint64_t lb_signals_set_mask(uint64_t mask)
{
    uint64_t old = 0;
    change_mask(SIG_SETMASK, UINT64_MAX & ~RESERVED, &old);
    old &= ~lb_self.deferred_signals;
    lb_self.deferred_signals &= ~mask;
    change_mask(SIG_SETMASK, (mask & ~RESERVED) | lb_self.deferred_signals, NULL);
    return old;
}

/* The child of a vfork shares the table, and only resets handlers before its exec. */
long lb_on_action(const lb_call *call)
{
    int number = (int)call->arguments[0].value;
    const action *given = call->arguments[1].pointer;
    action *old = call->arguments[2].pointer;
    if (number < 1 || number > SIGNALS || call->arguments[3].value != sizeof(uint64_t))
        return -EINVAL;
    action wanted = given ? *given : (action){0};
    action real = wanted;
    action before = {0};
    if (is_handled(&wanted) && !lb_self.lent)
        real = (action){{.informed = on_signal},
                        (wanted.flags | SA_SIGINFO | SA_RESTORER) &
                            ~(unsigned long)(SA_RESTART | SA_RESETHAND),
                        lb_signal_return,
                        wanted.mask & ~RESERVED};
    bool is_reserved = BIT(number) & RESERVED;
    long result = is_reserved ? 0 : install(number, given ? &real : NULL, &before);
    if (result == 0 && old)
        *old = is_reserved || before.handler.informed == on_signal ? actions[number] : before;
    if (result == 0 && given && !lb_self.lent)
        actions[number] = wanted;
    return result;
}

/* Returning from the system call's own signal restores the mask, so that copy is changed too. */
long lb_on_mask(const lb_call *call)
{
    int how = (int)call->arguments[0].value;
    const uint64_t *given = call->arguments[1].pointer;
    uint64_t *old = call->arguments[2].pointer;
    uint64_t *kept = mask_of(call->context);
    uint64_t before = *kept;
    if (call->arguments[3].value != sizeof before || (given && (how < 0 || how > SIG_SETMASK)))
        return -EINVAL;
    if (given) {
        uint64_t mask = how == SIG_BLOCK ? before | *given : *given;
        *kept = (how == SIG_UNBLOCK ? before & ~*given : mask) & ~RESERVED;
        if (*kept & ~before && !lb_self.lent)
            lb_signals_set_mask(*kept);
    }
    if (old)
        *old = before;
    return 0;
}

long lb_on_alternate_stack(const lb_call *call)
{
    long result = lb_pass_on(call, false);
    if (result == 0 && call->arguments[0].pointer)
        lb_syscall(SYS_sigaltstack, NULL, &call->context->uc_stack);
    return result;
}

long lb_on_suspend(const lb_call *call)
{
    lb_blocking blocking = {.deadline = LB_NEVER,
                            .signal_mask =
                                call->number == SYS_pause ? NULL : call->arguments[0].pointer};
    while (lb_block(&blocking) < LB_INTERRUPTED)
        continue;
    return -EINTR;
}

long lb_on_timed_wait(const lb_call *call)
{
    uint64_t wanted = *(const uint64_t *)call->arguments[0].pointer & ~RESERVED;
    lb_take_turn();
    lb_blocking blocking = {.deadline = lb_deadline_after(call->arguments[2].pointer),
                            .outside.pause = LB_OUTSIDE_PAUSE};
    for (lb_awakening outcome = LB_AWAKE;; outcome = lb_block(&blocking)) {
        long result = lb_syscall(SYS_rt_sigtimedwait, &wanted, call->arguments[1].pointer,
                                 &(struct timespec){0}, sizeof wanted);
        if ((result != -EAGAIN && result != -EINTR) || outcome == LB_TIMED_OUT)
            return result;
        if (outcome >= LB_INTERRUPTED)
            return -EINTR;
    }
}

static void tell_of_signal(pid_t target, int number)
{
    lb_self.slot->signal.target = target;
    lb_self.slot->signal.number = number;
    lb_self.slot->signal.is_daemons = lb_process.role == LB_ROLE_DAEMON;
    lb_notify_later(LB_NOTICE_SIGNALLED);
}

void lb_signals_recheck_waits(void)
{
    tell_of_signal(lb_process.id, 0);
}

void lb_signals_freeze(pid_t group, bool freezes)
{
    lb_take_turn();
    tell_of_signal(-group, freezes ? LB_FREEZE_SIGNAL : SIGCONT);
    lb_park((lb_wait){0}, (lb_futex_wake){0}, (lb_outside){0});
}

void lb_signals_send(pid_t thread, siginfo_t *information)
{
    int number = information->si_signo;
    if (thread)
        lb_syscall(SYS_rt_tgsigqueueinfo, lb_process.id, thread, number, information);
    else if (lb_syscall(SYS_rt_sigqueueinfo, lb_process.id, number, information) < 0)
        lb_syscall(SYS_kill, lb_process.id,
                   number); /* Only the first thread may pose as the kernel. */
    lb_signals_recheck_waits();
}

long lb_on_kill(const lb_call *call)
{
    bool names_thread = call->number == SYS_tgkill || call->number == SYS_rt_tgsigqueueinfo;
    pid_t target = (pid_t)call->arguments[0].value;
    int number = (int)call->arguments[1 + names_thread].value;
    lb_take_turn();
    long result = lb_pass_on(call, false);
    if (result < 0 || !number)
        return result;
    if (call->number == SYS_pidfd_send_signal || call->number == SYS_tkill)
        tell_of_signal(-1, 0); /* Whoever it was will find out. */
    else
        tell_of_signal(target ? target : (pid_t)-lb_syscall(SYS_getpgid, 0), number);
    lb_park((lb_wait){0}, (lb_futex_wake){0}, (lb_outside){0});
    return result;
}

long lb_on_signalfd(const lb_call *call)
{
    lb_process.has_signalfd = true;
    return lb_pass_on(call, false);
}
