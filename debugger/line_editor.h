/* Reads commands at a terminal through libedit, with completion and a history that lasts across
 * sessions. While it waits for a key, it follows GDB, the scheduler and signals. */
#pragma once

#include "debugger/state.h"

typedef struct lb_line_editor lb_line_editor;

/* `input` is standard input, which must be a terminal. */
lb_line_editor *lb_line_editor_open(lb_debugger *session, lb_lines *input);
void lb_line_editor_close(lb_line_editor *editor); /* takes NULL */

/* Sets *line to a line for the caller to free. That is NULL after a signal, at the end of the input
 * and when the job has ended. */
bool lb_line_editor_read(lb_line_editor *editor, const char *prompt, char **line, lb_error *error);
