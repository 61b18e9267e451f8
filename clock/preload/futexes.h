/* Futexes, on which all locks, conditions and barriers between threads rest. The timekeeper keeps
 * the waiters, so each wakes at its waker's emulated time. Also the locks between processes. */
#pragma once

#include "clock/preload/self.h"

long lb_on_futex(const lb_call *call);

/* What to wake when the kernel clears a thread's id at that address. */
lb_futex_wake lb_futex_wake_at_exit(const int *address);

/* flock, fcntl, and System V's semaphores and messages. */
long lb_on_lock(const lb_call *call);
