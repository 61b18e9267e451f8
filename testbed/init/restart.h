/* When to start a daemon again: at once at first, then ever later, and in the end never. */
#pragma once

#include "common/clock.h"

#define LB_RESTART_HEALTHY (2 * LB_SECOND) /* a daemon that lived this long starts anew */
#define LB_RESTART_ATTEMPTS 10

/* Start from {0}. */
typedef struct {
    lb_time started;
    unsigned early_deaths;
} lb_restart;

void lb_restart_started(lb_restart *restart, lb_time now);

/* Returns the time for the next start, or LB_NEVER. */
lb_time lb_restart_died(lb_restart *restart, lb_time now);
