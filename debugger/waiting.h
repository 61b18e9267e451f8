/* The debugger does one command at a time. Whenever it waits for the ranks or the user, it does so
 * here, and meanwhile follows GDB, the scheduler and signals. */
#pragma once

#include "debugger/state.h"

/* Blocks the signals that lb_debugger_wait takes. */
bool lb_debugger_watch_signals(lb_debugger *session, lb_error *error);

/* Returns after output from GDB or the scheduler, a signal, the deadline, or input unless `input`
 * is NULL. Sets *interrupted on a signal. */
bool lb_debugger_wait(lb_debugger *session, lb_lines *input, lb_time deadline, bool *interrupted,
                      lb_error *error);
