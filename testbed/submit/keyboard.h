/* Gives the debugger a pseudo-terminal, on which it can edit lines, while the caller's terminal
 * stays under job control. Keys pass one by one and without an echo, but Ctrl-C and Ctrl-Z still
 * signal the front end, and the ranks' output is shown as ever. The functions that take a terminal
 * do nothing unless it is such a pseudo-terminal. */
#pragma once

#include "testbed/cluster/terminal.h"

/* Opens an LB_TERMINAL_JOB instead, unless input and output are a terminal that is ours now. */
lb_terminal lb_keyboard_open(void);

/* Puts the caller's terminal back as it was, before this process stops. */
void lb_keyboard_release(lb_terminal *terminal);

/* Takes it again, unless this process is in the background. Returns whether to try again soon. */
bool lb_keyboard_resume(lb_terminal *terminal);

/* Like lb_terminal_close, but leaves the caller's terminal alone if it has been released. */
void lb_keyboard_close(lb_terminal *terminal);
