/* The library that is preloaded where a debugger is wanted, at the start or on a crash. */
#pragma once

#define LB_HOLD_LIBRARY "hold.so"

/* Puts its handlers in front of any that the program has set since. Find it with dlsym. */
#define LB_CATCH_CRASHES "lb_catch_crashes"
void lb_catch_crashes(void);
