/* A rank's standard input passes through the daemon. So the daemon knows when a job that has given
 * up its time slices to wait for input can go on, and tells the scheduler with LB_GANG_INPUT. */
#pragma once

#include "scheduler/host/state.h"

/* Takes over both pipes, and copies from the source to the sink. Each may be -1. */
void lb_rank_input_open(lb_host_rank *rank, int source, int sink);
void lb_rank_input_close(lb_host_rank *rank);

/* Whether a read would wait. That is not so once the input has ended. */
bool lb_rank_input_is_empty(const lb_host_rank *rank);

/* A timer or a signal ends a stopped rank's wait for input too. Returns when to call it again. */
lb_time lb_rank_input_step(lb_host_rank *rank);
