/* What a timekeeper offers the processes of its own machine: the clock's memory, the socket on
 * which they get it, and the answer to `lambdabed waits`. */
#pragma once

#include "clock/keeper/threads.h"

/* Loads the topology and the machines from the state folder, and makes the page. */
bool lb_service_prepare(lb_keeper *keeper, const char *folder, lb_error *error);

/* Begins to take processes. `class_owner` is LB_NO_USER for a private cluster. */
lb_threads *lb_service_open(lb_keeper *keeper, const lb_threads_io *io, uid_t class_owner,
                            lb_error *error);
