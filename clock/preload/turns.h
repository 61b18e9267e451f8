/* A thread's dealings with the timekeeper.
 *
 * A thread computes ahead of the common clock, and its own time is that of its last turn plus its
 * work since. Before anything that others can see, it reports that work and waits for a new turn.
 */
#pragma once

#include "clock/preload/self.h"
#include "clock/real_time.h"

void lb_turns_prepare(void);

/* Every way into the library is between these two. Entering fails for a thread that is not on the
 * clock, or is inside already. `overhead` is as for the meter. */
bool lb_enter(lb_time overhead);
void lb_leave(void);

/* The thread's own time. A launcher's is real. */
lb_time lb_thread_now(void);

void lb_take_turn(void);

/* Inside one library call, a thread may go on reading at its turn's time while it runs up work. So
 * it takes in all that had arrived in one turn, and pays before it sends or returns. */
void lb_take_turn_to_read(void);
bool lb_may_read(void); /* without a new turn */

/* What a wait looks at by real time, since something outside the clock may end it. */
typedef struct {
    lb_time pause;                 /* between looks; 0 for none */
    lb_real_time deadline;         /* if it is set */
    const volatile uint32_t *word; /* of a futex; without one, each look is a turn */
    uint32_t value;
} lb_outside;

/* Reports the thread's work, sleeps until its next turn, and returns why that came. */
unsigned lb_park(lb_wait wait, lb_futex_wake wake, lb_outside outside);

/* Wakes a futex's waiters at the thread's own time. Inside a library that is put off until the
 * thread next waits or returns, since others spin until it has left its critical section. */
void lb_wake(lb_futex_wake wake);
void lb_finish_wakes(void);

/* Tells the timekeeper at once, or with the next report. */
void lb_notify(lb_thread_notice notices);
void lb_notify_later(lb_thread_notice notices);

/* Leaves the clock, until the next lb_take_turn or for good. */
void lb_go_away(void);
void lb_exit_clock(lb_futex_wake wake);

/* A free slot in the host's name, or NULL. */
lb_thread_slot *lb_claim_slot(void);

/* Has the slot ask for its first turn. A parent and its child both do, and the first counts. */
void lb_announce(lb_thread_slot *slot, pid_t process, pid_t thread);

/* Puts the calling thread on the clock, inside the library, once the slot has its turn. */
bool lb_adopt_slot(lb_thread_slot *slot);

/* Has the kernel hand the calling thread's system calls to the library. */
bool lb_start_dispatch(void);

/* Lets the thread, and what it starts, run on all processors. */
void lb_unpin(void);

/* For the checkpoint signal. */
void lb_checkpoint(void);
