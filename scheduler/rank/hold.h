/* The library that is preloaded into ranks for which a debugger is wanted. It calls the daemon
 * before main and on a crash, so that the scheduler can hold the job until the debugger
 * attaches. */
#pragma once

#define LB_HOLD_LIBRARY "hold.so"

/* Puts its crash handlers in front of any that the program has set since. Find it with dlsym. */
#define LB_CATCH_CRASHES "lb_catch_crashes"
void lb_catch_crashes(void);
