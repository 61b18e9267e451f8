/* All that makes a plain mpirun work on a cluster: files in its state folder, and variables. */
#pragma once

#include "common/user.h"
#include "controller/planner/plan.h"
#include "topologies/model/topology.h"

/* The name under which the command acts as Open MPI's ssh. */
#define LB_AGENT_NAME "lambdabed-agent"

/* Writes the host file and the parameter file, and the links that these name. To be called in the
 * cluster's mount namespace. */
bool lb_openmpi_prepare(const char *cluster, const lb_topology *topology, const lb_plan *plan,
                        lb_error *error);

/* Puts the cluster's parameter file ahead of those that this process's environment names. */
void lb_openmpi_use_parameters(const char *cluster);

/* Changes this process's environment into that of a command which `user` runs on the cluster. */
void lb_enter_environment(const char *cluster, lb_user user);

/* Refuses a name that is no MCA parameter of Open MPI's or of our plugins. */
bool lb_openmpi_check_parameter(const char *name, lb_error *error);

/* Refuses other text for a parameter that takes a whole number. */
bool lb_openmpi_check_value(const char *name, const char *value, lb_error *error);

/* The part of that which puts the programs that are started on hosts on the clock. */
void lb_enter_clock(const char *cluster);
