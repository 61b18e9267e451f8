/* A second thread of the timekeeper, which looks after threads that run for long.
 *
 * A turn usually ends within microseconds, and a timer for each would cost as much as the turn. So
 * this thread ticks while there are any. It sends a checkpoint signal to a thread that has run for
 * a whole tick, which then reports its work and makes room on the home processor. Of a thread that
 * stays silent it asks /proc whether it has been stopped, and of a stopped one whether it still is.
 * Its ticks also drive processors.h. */
#pragma once

#include <sys/queue.h>
#include <sys/types.h>

#include "clock/page.h"
#include "clock/real_time.h"

typedef struct lb_watchdog lb_watchdog;

typedef enum {
    LB_SEEN_NOTHING,
    LB_SEEN_STOPPED,      /* by a signal or a debugger */
    LB_SEEN_CONTINUED,    /* from outside the clock */
    LB_SEEN_UNRESPONSIVE, /* It sleeps through signals, so it has no clock library. */
} lb_sighting;

typedef enum {
    LB_UNWATCHED,
    LB_WATCHED_RUNNING,
    LB_WATCHED_STOPPED,
} lb_watch_reason;

/* Starts as {0}, with its first four fields. */
typedef struct lb_watched {
    pid_t process, thread;
    lb_clock_part *part;
    uint32_t slot;
    _Atomic lb_sighting seen; /* The slot is then called to attention. */

    LIST_ENTRY(lb_watched) next;
    lb_watch_reason reason;
    bool is_traced;                             /* A debugger has been seen to stop it. */
    lb_real_time since, next_signal, next_look; /* not set until the next tick */
    lb_time slept; /* in real time, as far as it has been seen to since it was last heard */
} lb_watched;

/* Pins the calling thread to the home processor. */
lb_watchdog *lb_watchdog_start(lb_clock_page *page, int doorbell);

/* Call it anew whenever a thread has been heard from, and say whether a new turn has begun. */
void lb_watchdog_watch(lb_watchdog *watchdog, lb_watched *watched, lb_watch_reason reason,
                       bool begins);
