/* The timekeeper's loop. The clock advances only when everything that is due has happened:
 *   - no thread has a turn, and none is running at the present time;
 *   - every slot that called has been read, and after that the epoll set has been found empty, so
 *     all packets that were sent are on their links, and all threads that were woken are due;
 *   - no daemon holds the clock;
 *   - the speed limit allows it. */
#pragma once

#include <stdnoreturn.h>

#include "clock/keeper/threads.h"

noreturn void lb_keeper_run(lb_keeper *keeper, lb_threads *threads, double dilation);
