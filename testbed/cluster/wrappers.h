/* Inside a cluster, the first mpirun and mpiexec on PATH are links to the command. It looks over
 * the options, and passes to the real one, with mpi-plugin/launch/openmpi/mpirun_preload.c loaded. MPICH's
 * launchers are links to it too, and are refused. So is gdb, which has to be told of the clock. */
#pragma once

#include <stdnoreturn.h>

#include "common/error.h"

/* Fills the state folder's LB_STATE_BIN with those links, and links to our own programs. */
bool lb_launcher_prepare(const char *cluster, lb_error *error);

bool lb_is_launcher(const char *program);
noreturn void lb_launcher_main(const char *program, char **argv);
