/* The launcher of Open MPI: mpirun, and a daemon on each host. runtime.h holds all that differs
 * between versions.
 *
 * A parameter file in the state folder names the hosts, the agent and our plugins, so that a plain
 * mpirun needs no options. A component of ours runs inside mpirun, and checks the hosts that the
 * user names. Other folders reach all this only through mpi-plugin/launch/launcher.h, which also
 * says what the functions below do. */
#pragma once

#include "common/strv.h"
#include "mpi-plugin/launch/launcher.h"
#include "mpi-plugin/launch/openmpi/file_names.h"

#define LB_OPENMPI_SYSTEM_FILE LB_OPENMPI_CONFIGURATION "/openmpi-mca-params.conf"

extern const lb_mpi_launcher lb_openmpi_launcher;

/* cluster_files.c */
bool lb_openmpi_prepare_cluster(const char *cluster, const lb_topology *topology,
                                const lb_plan *plan, lb_error *error);

/* The lines of a parameter file by which Open MPI finds our plugins, and they the launch log. */
void lb_openmpi_name_plugins(const char *cluster, lb_strv *lines);

/* Writes a file in the state folder, and clears the lines. */
bool lb_openmpi_write_lines(const char *cluster, const char *file, lb_strv *lines, lb_error *error);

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
