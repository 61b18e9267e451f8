/* The environment of a program in a cluster. It leads to the cluster's clock, controller and files,
 * and it keeps communication libraries on the emulated network. What an MPI's launcher needs beyond
 * that comes from mpi-plugin/launch/launcher.h. */
#pragma once

#include "common/user.h"

/* Changes this process's environment into that of a command which `user` runs on the cluster. */
void lb_enter_environment(const char *cluster, lb_user user);

/* The part of that which puts the programs that are started on hosts on the clock. */
void lb_enter_clock(const char *cluster);
