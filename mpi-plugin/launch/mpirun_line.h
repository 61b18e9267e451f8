/* Reads mpirun's command line, with the launcher that is in use. */
#pragma once

#include "mpi-plugin/launch/launcher.h"

static inline size_t lb_mpirun_option_size(char *const *arguments)
{
    return lb_launcher_in_use()->option_size(arguments);
}

static inline const char *lb_mpirun_placing(char *const *arguments)
{
    return lb_launcher_in_use()->placing_option(arguments);
}
