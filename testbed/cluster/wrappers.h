/* The folder that comes first on PATH in a cluster. Beside links to our own programs, it has links
 * to this command under the names of programs that must not be started as they are:
 *   - MPI's launcher, whose arguments and environment are adjusted first;
 *   - the launchers of other MPIs, which are refused;
 *   - gdb, which has to be taken off the clock. */
#pragma once

#include <stdnoreturn.h>

#include "common/error.h"

/* Makes and fills the state folder's LB_STATE_BIN. */
bool lb_wrappers_install(const char *cluster, lb_error *error);

/* Whether this command was called under one of those names, and what it then does. */
bool lb_is_wrapped(const char *program);
noreturn void lb_wrapper_main(const char *program, char **argv);
