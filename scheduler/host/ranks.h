/* Follows each rank from its connection to the daemon until it exits, and passes its calls of
 * services on to the scheduler. A rank that joins a job which is not running is stopped at once. */
#pragma once

#include "scheduler/host/state.h"

/* Takes over a new connection from scheduler/rank/main.c. */
void lb_host_rank_accept(lb_host_daemon *daemon, int fd);
