/* Puts into words what a thread does or waits for, for `lambdabed waits`. */
#pragma once

#include <stdio.h>

#include "clock/keeper/thread_scheduler.h"

/* Writes one line, such as "h3 solver (thread 61) in MPI_Recv waits for a descriptor". */
void lb_thread_report(FILE *out, const char *host, const lb_task *task, const lb_thread_slot *slot,
                      lb_time now);
