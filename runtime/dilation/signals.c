/* Keeps the tick's signal from programs that wait for any, and follows jumps out of handlers. */
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/signalfd.h>

#include "runtime/dilation/account.h"
#include "runtime/dilation/interpose.h"
#include "runtime/dilation/threads.h"

static sigset_t without_tick(const sigset_t *signals)
{
    sigset_t others = *signals;
    if (lb_dilation_page)
        sigdelset(&others, LB_TICK_SIGNAL);
    return others;
}

LB_EXPORT int sigtimedwait(const sigset_t *signals, siginfo_t *info, const struct timespec *timeout)
{
    struct timespec real;
    sigset_t others = without_tick(signals);
    bool entered = lb_account_enter(LB_CALL_WAITS, -1);
    int result = REAL(sigtimedwait)(&others, info, lb_real_duration(timeout, &real));
    if (entered)
        lb_account_leave(LB_LEARNT_NOTHING);
    return result;
}

LB_EXPORT int sigwaitinfo(const sigset_t *signals, siginfo_t *info)
{
    return sigtimedwait(signals, info, NULL);
}

LB_EXPORT int sigwait(const sigset_t *signals, int *number)
{
    sigset_t others = without_tick(signals);
    return REAL(sigwait)(&others, number);
}

LB_EXPORT int signalfd(int fd, const sigset_t *signals, int flags)
{
    sigset_t others = without_tick(signals);
    return REAL(signalfd)(fd, &others, flags);
}

#define JUMP(name)                                                                                 \
    LB_EXPORT void name(struct __jmp_buf_tag place[1], int value)                                  \
    {                                                                                              \
        lb_account_abandon_call();                                                                 \
        REAL(name)(place, value);                                                                  \
        abort();                                                                                   \
    }

// NOLINTBEGIN(bugprone-reserved-identifier)
void __longjmp_chk(struct __jmp_buf_tag place[1], int value);
JUMP(longjmp)
JUMP(siglongjmp)
JUMP(__longjmp_chk)
// NOLINTEND(bugprone-reserved-identifier)
