/* The course of one launch, as our component inside mpirun notes it in the launch log. It knows
 * neither of Open MPI's runtimes. */
#pragma once

#include "mpi-plugin/launch/openmpi/ras/host_lists.h"

#define LB_EXIT_REFUSED 125 /* as for lambdabed's own refusals */

/* The parameters ras_lambda_* of the cluster's parameter file. */
typedef struct {
    char *log, *topology;
    char *host_file;  /* the cluster's own */
    bool in_sequence; /* that file has a line for each rank */
} lb_ras_settings;

/* Returns the cluster's topology, or NULL if the launch must be refused. */
lb_topology *lb_ras_begin(const lb_ras_settings *settings, lb_error *error);

/* Tells the user and the log. The caller ends mpirun. */
void lb_ras_refuse(const lb_error *why);

/* Fails, for a program that has no hosts while this parameter names no default host file. */
bool lb_ras_fail_without_hosts(const char *parameter, lb_error *error);

/* Tells the user if the rules have given a host fewer slots than were asked for. */
void lb_ras_report_slots(const lb_host_rules *rules);

/* It does nothing unless a launch has begun. */
void lb_ras_end(int exit_status);
