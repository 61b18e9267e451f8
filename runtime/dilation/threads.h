/* A thread that makes no system call would never pay, so a timer on its CPU clock makes it. */
#pragma once

/* Sets the process up, with the calling thread. */
void lb_threads_start(void);
