/* A debugging session's beginning and end: taking a job over from the scheduler, and giving it
 * back. */
#pragma once

#include "debugger/state.h"

/* The caller has set `job`, `patience` and `is_own`. Close the session also after a failure. */
bool lb_debugger_open(lb_debugger *session, const char *socket, bool quiet, lb_error *error);

/* Returns the debugger's exit status. */
int lb_debugger_close(lb_debugger *session, bool failed);
