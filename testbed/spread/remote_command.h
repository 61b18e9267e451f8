/* Runs a command on a host of a worker, as ssh would. A child of the lead's init stands in for it,
 * and a child of the worker's init is its parent. They pass on its three standard streams, signals
 * and its status. If the stand-in dies, the command is killed. */
#pragma once

#include "testbed/init/spawn.h"

/* For the lead's init, in place of lb_spawn. */
pid_t lb_remote_spawn(const lb_spawning *spawning, uint32_t machine, lb_error *error);

/* For the child of the worker's init. It fills in the client and the descriptors itself, and
 * returns only if it cannot start the command. */
bool lb_remote_serve(lb_spawning spawning, int socket, lb_error *error);
