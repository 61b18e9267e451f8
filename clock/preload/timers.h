/* alarm, setitimer, POSIX timers and timerfds. The library keeps them, and whichever thread of the
 * process first has a turn at or after a timer's time fires it. Every wait ends in time for that.
 * Timers of CPU time stay with the kernel. */
#pragma once

#include "clock/preload/self.h"

/* The earliest time at which one is due, or LB_NEVER. */
lb_time lb_timers_next(void);

/* During a turn. */
void lb_timers_fire(void);

void lb_timers_close_descriptors(int first, int last);
void lb_timers_copy_descriptor(int original, int copy);

/* The child of a fork has none. The alarm outlives an exec, in the thread's slot. */
void lb_timers_forget(void);
void lb_timers_save_alarm(void);
void lb_timers_restore_alarm(void);

long lb_on_alarm(const lb_call *call);
long lb_on_interval_timer(const lb_call *call);
long lb_on_timer_create(const lb_call *call);
long lb_on_timerfd_create(const lb_call *call);
/* Setting, reading and deleting either kind. */
long lb_on_timer(const lb_call *call);
