/* Checks MPI's parameters, with the launcher that is in use. */
#pragma once

#include "mpi-plugin/launch/launcher.h"

static inline bool lb_openmpi_check_parameter(const char *name, lb_error *error)
{
    return lb_launcher_in_use()->check_parameter(name, error);
}

static inline bool lb_openmpi_check_value(const char *name, const char *value, lb_error *error)
{
    return lb_launcher_in_use()->check_value(name, value, error);
}

/* As in testbed/cluster/environment.h. */
void lb_enter_environment(const char *cluster, lb_user user);
