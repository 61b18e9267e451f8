/* How long a thread that has been woken waits for one of the machine's cores. */
#pragma once

#include "common/clock.h"

/* The mean since the calling thread last asked, or 0 if the kernel does not tell. May be called
 * from a signal handler. */
lb_time lb_waking_delay(void);
