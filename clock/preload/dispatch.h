/* Where the program's system calls arrive, and the table of what is done with each. */
#pragma once

#include <signal.h>

#include "clock/preload/self.h"

/* The handler of SIGSYS. */
void lb_on_system_call(int number, siginfo_t *information, void *context);

/* Inside the library. */
long lb_dispatch(const lb_call *call);

/* Measures what the way through the signal costs, so that the program is not charged for it. */
void lb_dispatch_calibrate(void);
