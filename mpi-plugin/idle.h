/* What a rank does when Open MPI asks for progress and there is none. */
#pragma once

#include "common/clock.h"

/* A way of communicating. */
typedef struct {
    int (*progress)(void); /* returns how much it has done */
    void (*sleep)(lb_time longest);
} lb_idler;

/* Call whenever processes have been added, after the other BTLs have seen them. `own` is the
 * calling BTL's progress function, if any. */
void lb_idle_adopt_other_btls(int (*own)(void));
void lb_idle_release_other_btls(void);

/* Makes progress. A rank that waits in a blocking call and has had nothing to do for `spin` sleeps;
 * one that polls, as with MPI_Test, never does. Returns what Open MPI's progress loop expects. */
int lb_idle_progress(const lb_idler *idler, lb_time spin);
