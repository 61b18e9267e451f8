/* Kills all of a cluster's processes, quickly enough that `down` can wait for them. */
#pragma once

#include "testbed/init/supervisor.h"

/* Kills every other process of the PID namespace, if this is its first, and waits for them. */
void lb_shutdown_processes(const lb_supervisor *supervisor);
