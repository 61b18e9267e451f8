/* The profiler. It stands between Open MPI's upper layers and ob1, where it sees every message,
 * those of collectives too, whichever BTL carries it. It is idle unless profiling is enabled. */
#pragma once

void lb_profile_begin(void);
void lb_profile_end(void);
