/* Breakpoints and watchpoints on sets of ranks. Each has one number for the user, and one in the
 * GDB of each rank that it is for. */
#pragma once

#include "debugger/state.h"

/* The text is "PLACE [if CONDITION]". */
const lb_breakpoint *lb_breakpoint_add(lb_debugger *session, const bool *set, const char *text,
                                       lb_error *error);

/* The text is "[-l] EXPRESSION [if CONDITION]". Only the processor's own watchpoints are set. */
const lb_breakpoint *lb_watchpoint_add(lb_debugger *session, const bool *set, const char *text,
                                       lb_error *error);

/* Prints those that some rank still has. */
void lb_breakpoints_print(const lb_debugger *session);

/* The number 0 removes all. Returns whether any was removed. */
bool lb_breakpoint_remove(lb_debugger *session, long number);
