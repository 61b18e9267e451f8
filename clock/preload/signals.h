/* Signals. A program's handler must run at a definite emulated time, and never inside the library.
 * So the kernel has a handler of ours for each. If the thread is inside, that puts the signal back
 * and blocks it, and the library lets it through once the thread has its turn.
 *
 * The library keeps two signals for itself, which a program can neither block nor take away:
 * SIGSYS for system calls, and the checkpoint signal. */
#pragma once

#include <signal.h>

#include "clock/preload/self.h"

void lb_signals_prepare(void (*on_system_call)(int, siginfo_t *, void *));

/* For one of the two that is not the library's own. */
void lb_signals_pass_reserved(int number, siginfo_t *information, void *context);

/* On the way out of the library. */
void lb_signals_release(void);

/* Inside it. Returns whether all the handlers had SA_RESTART. */
bool lb_signals_run_handlers(void);

/* Returns the program's mask as it was. */
uint64_t lb_signals_set_mask(uint64_t mask);

/* Has all its threads look at their waits again. */
void lb_signals_recheck_waits(void);

/* See common/abi/virtual_time.h. */
void lb_signals_freeze(pid_t group, bool freezes);

/* Sends a signal within the process, to one thread or with 0 to any, at the present instant. */
void lb_signals_send(pid_t thread, siginfo_t *information);

long lb_on_action(const lb_call *call);
long lb_on_mask(const lb_call *call);
long lb_on_alternate_stack(const lb_call *call);
long lb_on_suspend(const lb_call *call);
long lb_on_timed_wait(const lb_call *call);
long lb_on_kill(const lb_call *call);
long lb_on_signalfd(const lb_call *call);
