/* What a rank does when Open MPI asks for progress and there is none. */
#pragma once

#include "transport/transport.h"

/* Call whenever processes have been added, after the other BTLs have seen them. */
void lb_idle_adopt_other_btls(void);

/* Makes progress. A rank that waits in a blocking call and has had nothing to do for `spin` sleeps;
 * one that polls, as with MPI_Test, never does. Returns what Open MPI's progress loop expects. */
int lb_idle_progress(lb_transport *transport, lb_time spin);
