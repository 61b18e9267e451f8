/* Runs ranks, in the job's time slices only, until all have stopped again.
 *
 * The scheduler always knows which ranks are running, and gives the job slices only while there are
 * any. A rank stops with all its threads. The others are interrupted after a crash or an MPI error,
 * on Ctrl-C, when all of them wait, and when the patience after a breakpoint has run out. */
#pragma once

#include "debugger/state.h"

/* `action` is "continue", "next", "step" or "finish". Prints where the ranks have stopped. */
bool lb_debugger_resume(lb_debugger *session, const bool *set, const char *action, lb_error *error);

/* Prints what the ranks wait for, when none that runs can go on. */
void lb_debugger_report_idle(lb_debugger *session, lb_gang_waits waits, bool deadlock);
