/* Each thread's account. A thread runs at full speed, and then sleeps until as much real time has
 * passed as its CPU time, dilated, takes on its host's cores. Its "position" is the real time that
 * it has reached in this way, and is what its clocks show. It is kept as an absolute time, so a
 * thread that the machine has held up catches up when it next computes.
 *
 * All of this may be called from a signal handler, and leaves errno alone. */
#pragma once

#include "runtime/dilation/page.h"
#include "runtime/gang/slots.h"

/* NULL in a process that is not dilated. */
extern lb_page *lb_dilation_page;
extern lb_page_host *lb_dilation_host;
extern const lb_slots *lb_dilation_slots; /* also NULL outside a submitted job */

typedef enum {
    LB_CALL_TELLS, /* others can see it: a send */
    LB_CALL_WAITS, /* for another thread or a time */
    LB_CALL_LOOKS, /* for news, which a thread that is a little ahead may do without sleeping */
} lb_call_kind;

/* After news from the present, a thread cannot be at an earlier time any more. */
typedef enum {
    LB_LEARNT_NOTHING,
    LB_LEARNT_READINESS, /* from a poll */
    LB_LEARNT_DATA,
} lb_call_outcome;

/* Before a system call, on the descriptor or -1: pays for the CPU time used so far. If it returns
 * true, call lb_account_leave after the system call, whose own CPU time is free. */
bool lb_account_enter(lb_call_kind kind, int fd);
void lb_account_leave(lb_call_outcome outcome);

/* For a jump out of a signal handler, which may have interrupted a call. */
void lb_account_abandon_call(void);

/* Enters and leaves, for an action that others see without a system call. */
void lb_account_publish(void);

/* Charges, and returns the position. */
lb_time lb_account_position(void);

/* Between entering and leaving: the position, how far that is ahead of real time, and a sleep until
 * a real time (0, or EINTR). */
lb_time lb_account_reached(void);
lb_time lb_account_lead(void);
int lb_account_sleep_until(lb_time real);

/* For the CPU timer's signal: pays, unless the thread is in the middle of a call. */
void lb_account_tick(void);

/* Forgets the CPU time that has not been paid for yet. */
void lb_account_waive(void);

/* Starts the calling thread's account afresh, as after a fork. */
void lb_account_open(void);

/* While true, no thread of the process is charged. */
extern _Atomic bool lb_account_free_of_charge;

/* Real time by which this process has acted too late. */
extern _Atomic lb_time lb_account_late;

lb_time lb_real_now(void);
