/* Init holds the spool of a trace (common/abi/spool.h) for as long as someone wants it: for the
 * cluster's life if that is traced, and otherwise while a client that has asked is connected.
 * Commands that trace at the same time share it, and each reads its own jobs. */
#pragma once

#include "testbed/init/state.h"

/* An empty file without a name, or -1. */
int lb_tracing_make_spool(lb_user owner, lb_error *error);

/* Does nothing if a trace is being recorded already. */
bool lb_tracing_begin(lb_init_state *state, lb_error *error);

void lb_tracing_end_if_unwanted(lb_init_state *state);
