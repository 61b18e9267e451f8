/* The launcher of Open MPI 4.1: mpirun, and a daemon, orted, on each host.
 *
 * A parameter file in the state folder names the hosts, the agent and our plugins, so that a plain
 * mpirun needs no options. The component in ras/ runs inside mpirun, and checks the hosts that the
 * user names. Other folders reach all this only through mpi-plugin/launch/launcher.h, which also
 * says what the functions below do. */
#pragma once

#include "mpi-plugin/launch/launcher.h"

#define LB_OPENMPI_SERIES "4.1"
#define LB_OPENMPI_SYSTEM_FILE LB_OPENMPI_CONFIGURATION "/openmpi-mca-params.conf"

/* In the state folder. */
#define LB_OPENMPI_PARAMETER_FILE "openmpi.conf"
#define LB_OPENMPI_PRELOAD "launcher.so" /* from mpirun_preload.c */

extern const lb_mpi_launcher lb_openmpi_launcher;

/* cluster_files.c */
bool lb_openmpi_prepare_cluster(const char *cluster, const lb_topology *topology,
                                const lb_plan *plan, lb_error *error);

/* variables.c */
void lb_openmpi_set_environment(const char *cluster, lb_user user);
void lb_openmpi_prepare_command(const char *cluster, char **arguments);
void lb_openmpi_prepare_submitted_job(const char *rank_program);
bool lb_openmpi_is_reported_variable(const char *variable);

/* mpirun_line.c */
size_t lb_openmpi_option_size(char *const *arguments);
const char *lb_openmpi_placing_option(char *const *arguments);

/* Open MPI refuses a list of interfaces to exclude beside the cluster's lists of those to include.
 * This removes each such list from the arguments and the environment if it excludes no interface
 * that the cluster includes. */
void lb_openmpi_drop_redundant_exclusions(char **arguments);

/* mca_parameters.c */
bool lb_openmpi_check_parameter_name(const char *name, lb_error *error);
bool lb_openmpi_check_parameter_value(const char *name, const char *value, lb_error *error);
