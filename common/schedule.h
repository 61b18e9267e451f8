/* What the kernel's scheduler has done with a thread so far, in real time. */
#pragma once

#include <sys/types.h>

#include "common/clock.h"

typedef struct {
    lb_time ran;
    lb_time waited; /* for a core, while it could have run */
} lb_schedule;

/* Of a process's first thread, or for 0 the calling thread. All 0 if it cannot be read. */
lb_schedule lb_schedule_of(pid_t pid);

/* Time for which a hypervisor has withheld a core that had work, as the mean of the cores. */
lb_time lb_schedule_stolen(void);

/* Time that all cores together have spent in software interrupts, where the kernel forwards. */
lb_time lb_schedule_interrupts(void);
