/* Waiting on the clock. No system call of the program's ever blocks in the kernel: it is tried
 * without waiting, and the thread then sleeps here until it is worth trying again.
 *
 * Each thread has an epoll set that is a member of the timekeeper's. The kernel marks it while the
 * waker still runs, so one look tells the timekeeper of every thread that a turn has made ready,
 * whatever the descriptor. Waking a thread without cause is harmless, as it takes no time.
 *
 * Where the kernel refuses that set or a member of it, the thread looks by real time instead, and
 * the verdict says so. */
#pragma once

#include "clock/preload/turns.h"

#define LB_OUTSIDE_PAUSE (20 * LB_MILLISECOND) /* real */

typedef struct {
    lb_time deadline; /* in the thread's time, or LB_NEVER */
    const struct pollfd *descriptors;
    size_t count;
    bool for_neighbours;
    lb_futex futex;
    lb_outside outside;
    const uint64_t *signal_mask; /* for the time of the wait, or NULL */
} lb_blocking;

typedef enum {
    LB_AWAKE,
    LB_AWAKE_BY_FUTEX,
    LB_AWAKE_BY_NEIGHBOUR,
    LB_TIMED_OUT,
    LB_INTERRUPTED, /* A handler has run, */
    LB_RESTARTED,   /* or one with SA_RESTART. */
} lb_awakening;

lb_awakening lb_block(const lb_blocking *blocking);

/* See common/abi/virtual_time.h. */
lb_blocked_call lb_blocked_call_of(pid_t thread);

/* Blocks for one descriptor. */
lb_awakening lb_block_on(int fd, short events, lb_time deadline);

/* The thread's time so much later, or LB_NEVER for a NULL duration. */
lb_time lb_deadline_after(const struct timespec *duration);

/* When a thread ends, or in the child of a fork. */
void lb_wait_set_forget(void);

/* Makes the call in the kernel. If that turns out to sleep there, the thread leaves the clock
 * meanwhile, and unless `is_excused` the verdict names the call. */
long lb_pass_on(const lb_call *call, bool is_excused);

/* The same, and its time in the kernel is the program's work. */
long lb_pass_on_charged(const lb_call *call);
