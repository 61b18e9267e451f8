/* Reading clocks, and sleeping. The C library reads most clocks without a system call, so those
 * few functions are replaced by name. */
#pragma once

#include <sys/socket.h>

#include "clock/preload/self.h"

void lb_clocks_prepare(void);

bool lb_is_emulated_clock(clockid_t id);

/* In the thread's time. */
lb_time lb_deadline_at(clockid_t id, const struct timespec *reading);

/* Gives the kernel's time stamps in a received message the present time. */
void lb_clocks_restamp(struct msghdr *message);

/* Sleeps for so long, and on to the next instant at which a job's launch takes a step. */
void lb_align_with_launch(lb_time at_least);

long lb_on_clock(const lb_call *call);
long lb_on_usage(const lb_call *call);
long lb_on_sleep(const lb_call *call);
