/* The timekeeper's loop. The clock advances only when everything that is due has happened:
 *   - no thread has a turn, and none is running at the present time;
 *   - every slot that called has been read, and after that the epoll set has been found empty, so
 *     all packets that were sent are on their links, and all threads that were woken are due;
 *   - every worker machine has settled in the same way (clock/sync/protocol.h);
 *   - no daemon holds the clock;
 *   - the speed limit allows it. */
#pragma once

#include <stdnoreturn.h>

#include "clock/sync/lead.h"
#include "clock/sync/workers.h"

noreturn void lb_keeper_run(lb_keeper *keeper, lb_threads *threads, const lb_workers *workers,
                            double dilation);

/* The loop of a worker machine, which leaves it to the lead to advance the clock. */
noreturn void lb_keeper_follow(lb_keeper *keeper, lb_threads *threads, lb_lead *lead);
