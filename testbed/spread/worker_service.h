/* A worker's init answers the requests of worker_calls.h, each in a child of its own. */
#pragma once

#include "testbed/init/state.h"

/* The nodes have been built. */
bool lb_worker_service_start(lb_init_state *state, lb_error *error);
