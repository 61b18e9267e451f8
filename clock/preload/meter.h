/* Turns a thread's CPU time into work. It runs while the program does, and not while the library
 * or MPI does, except for their real work. */
#pragma once

#include "clock/preload/self.h"
#include "clock/real_time.h"

void lb_meter_prepare(void);

/* The machine's own clocks, beside lb_real_now. */
int lb_real_clock(clockid_t id, struct timespec *reading);
lb_time lb_real_cpu_time(void);

/* Starting does nothing unless the thread is charged now. `overhead` is the real time that the way
 * into the library takes, which is not the program's. */
void lb_meter_start(void);
void lb_meter_stop(lb_time overhead);

/* After the thread has slept. */
void lb_meter_forget(void);

/* Adds so much emulated time to the thread's work. */
void lb_spend(lb_time work);
