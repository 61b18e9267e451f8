/* The workers of a spread cluster, as the lead's timekeeper sees them (protocol.h). All threads of
 * a worker appear as one event in the lead's queue. A cluster that is not spread has no workers. */
#pragma once

#include "clock/keeper/hosts.h"
#include "clock/keeper/threads.h"

typedef struct lb_workers lb_workers;

/* `io` serves the workers' threads. `folder` is the state folder. */
lb_workers *lb_workers_new(lb_keeper *keeper, lb_hosts *hosts, const lb_threads_io *io,
                           const char *folder);

/* Takes over the socket to a machine, and the head node's TAP for it. */
void lb_workers_add(lb_workers *workers, uint32_t machine, int socket, int tap);

/* No event may happen while one has not settled, and no later one while one stalls the clock. */
bool lb_workers_have_settled(const lb_workers *workers);
bool lb_workers_stall(const lb_workers *workers);

/* Adds what they have counted. */
void lb_workers_add_status(const lb_workers *workers, lb_keeper_status *status);
