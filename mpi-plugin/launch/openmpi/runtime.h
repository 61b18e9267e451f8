/* What differs between the runtimes of Open MPI, which are its mpirun and the daemon on each host:
 * ORTE in 4.1, and PRRTE in 5.0. The folders orte/ and prrte/ each hold one such table, and the
 * component that runs inside that mpirun. What the two components share is in ras/.
 * The build chooses one folder, and defines LB_OPENMPI_SERIES and the name LB_OPENMPI_DAEMON. */
#pragma once

#include "common/strv.h"
#include "topologies/model/topology.h"

typedef struct {
    const char *name, *value;
} lb_openmpi_setting;

typedef struct {
    /* How many programs run in mpirun's process, each of which executes the next. */
    unsigned mpirun_programs;

    /* Extended fnmatch patterns of the variables by which it takes itself for a part of a job.
     * The list ends with NULL. */
    const char *const *variables_of_a_job;

    /* The setting with which ranks do not read each other's memory. */
    lb_openmpi_setting no_single_copy;

    /* The parameter that names a program through which each rank is started. */
    const char *rank_agent_parameter;

    /* Adds its own lines to the cluster's parameter file. */
    void (*list_parameters)(const char *cluster, const lb_topology *topology, lb_strv *lines);

    /* Lets an mpirun in this mount namespace find our component, even with no environment. */
    bool (*offer_component)(const char *cluster, lb_error *error);

    /* Sets the defaults that it takes only from the environment, and tells them from a user's
     * variables, which are given as NAME=VALUE. */
    void (*set_defaults)(const char *cluster);
    bool (*is_users_parameter)(const char *variable);

    /* Sees mpirun's arguments just before it is executed. It may be NULL. */
    void (*prepare_command)(char *const *arguments);

    void (*prepare_submitted_job)(const char *rank_program);
} lb_openmpi_runtime;

/* That of the Open MPI for which we are built. */
extern const lb_openmpi_runtime lb_runtime;
