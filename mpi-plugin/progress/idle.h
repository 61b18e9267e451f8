/* Lets a rank sleep when Open MPI asks for progress and there is none. Open MPI itself only
 * spins. Sleeping in every call would make MPI_Test slow, so a rank sleeps only inside a
 * blocking call. */
#pragma once

#include "common/clock.h"

/* The network that the caller makes progress on, and sleeps on. */
typedef struct {
    int (*progress)(void); /* returns how much it has done */

    /* Called only when the thread can do nothing more by itself. It must return at once if
     * `progress` has work, and otherwise as soon as it has. What other threads and processes of the
     * host have done since the last sleep may also have given the thread work: a sleep that cannot
     * tell when they act must end after `longest`. */
    void (*sleep)(lb_time longest);
} lb_idler;

/* Makes `callback`, which calls lb_idle_progress, a part of every pass of Open MPI's progress loop.
 * Call it whenever processes have been added, after the other BTLs have seen them. */
void lb_idle_begin(int (*callback)(void));

/* Gives the loop back to Open MPI. */
void lb_idle_end(void);

/* In place of that, once Open MPI's loop is gone. */
void lb_idle_forget(void);

/* Makes progress. A rank that waits in a blocking call and has had nothing to do for `spin` sleeps;
 * one that polls, as with MPI_Test, never does. Returns what Open MPI's progress loop expects. */
int lb_idle_progress(const lb_idler *idler, lb_time spin);
