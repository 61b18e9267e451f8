/* Handles the requests of clients: front ends, debuggers, and the commands `jobs`, `cancel` and
 * `scheduler`. A request that fails is answered with LB_GANG_REFUSED. */
#pragma once

#include "scheduler/head/state.h"

void lb_scheduler_take_request(lb_scheduler *scheduler, void *peer, lb_sender sender,
                               const lb_gang_message *message);

/* Kills the job of a front end that has gone, and lets that of a debugger go on. */
void lb_scheduler_lose_client(lb_scheduler *scheduler, void *peer);
