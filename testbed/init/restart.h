/* Exponential back-off for restarting a daemon. One that keeps dying early waits twice as long each
 * time, and is given up after LB_RESTART_ATTEMPTS. This does no I/O, and is handed the time. */
#pragma once

#include "common/clock.h"

/* Once a daemon has run this long, its earlier deaths are forgotten. */
#define LB_RESTART_HEALTHY (2 * LB_SECOND)
#define LB_RESTART_ATTEMPTS 10

/* Start from {0}. */
typedef struct {
    lb_time started;
    unsigned early_deaths;
} lb_restart;

void lb_restart_started(lb_restart *restart, lb_time now);

/* Returns the time for the next start, or LB_NEVER. */
lb_time lb_restart_died(lb_restart *restart, lb_time now);
