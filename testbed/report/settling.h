/* When a command has ended, the links still carry its last frames: those that close its connections
 * and release its regions on the ring. Real time decides how far the clock is when the report is
 * made, so counters repeat only if they are read after the last of these frames. */
#pragma once

#include "testbed/cluster/cluster.h"

/* Waits until the links have fallen silent. False if they go on carrying traffic, as that of
 * another job, or if the clock stands still. */
bool lb_await_silent_links(const lb_cluster *cluster);
