/* Handles what the hosts' daemons report: ranks that join and leave, and their calls. */
#pragma once

#include "scheduler/head/state.h"

void lb_scheduler_take_event(lb_scheduler *scheduler, uint32_t host, const lb_gang_message *event);

/* The host's daemon has gone, and the ranks there have died with it. Their jobs fail. */
void lb_scheduler_lose_host(lb_scheduler *scheduler, uint32_t host);
