/* The commands that the user types, as "[RANKS] COMMAND ARGUMENTS". A new one is a function and a
 * row in the table of commands.c, from which `help` is made too. */
#pragma once

#include "common/strv.h"
#include "debugger/state.h"

bool lb_debugger_execute(lb_debugger *session, const char *line, lb_error *error);

/* The names that begin so, for completion. */
lb_strv lb_commands_beginning(const char *prefix);
