/* A thread that makes no system call would never pay, so a timer on its CPU clock makes it. */
#pragma once

#include <signal.h>

/* Ignored by default, so a program that resets all its handlers comes to no harm. */
#define LB_TICK_SIGNAL SIGURG

/* Sets the process up, with the calling thread. */
void lb_threads_start(void);
