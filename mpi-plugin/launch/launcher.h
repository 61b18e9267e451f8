/* All that the testbed has to know of an MPI's launcher, as a table of operations.
 *
 * A cluster runs the launcher that the user has installed, unchanged. The launcher takes the hosts
 * for machines that it can reach by ssh, and the testbed gives it an agent in place of ssh.
 *
 * The MPI for which the plugins were built has an lb_mpi_launcher. MPICH, which has no plugins, is
 * a guest: it takes over the command lines that name its programs. */
#pragma once

#include "common/user.h"
#include "controller/planner/plan.h"
#include "topologies/model/topology.h"

/* The name under which the command acts as the launcher's ssh. It is a link in the state folder. */
#define LB_AGENT_NAME "lambdabed-agent"

typedef struct {
    const char *name;   /* of the MPI, for messages: "Open MPI" */
    const char *series; /* "4.1" */

    /* They start a job. The list ends with NULL. In a cluster, links of these names come first on
     * PATH. */
    const char *const *commands;

    /* Writes the launcher's files into the state folder, with the ranks placed as the plan says.
     * Init calls it once, in the cluster's mount namespace. */
    bool (*prepare_cluster)(const char *cluster, const lb_topology *topology, const lb_plan *plan,
                            lb_error *error);

    /* Makes this process's environment one in which the user can start a job on the cluster. It
     * also removes whatever would make the launcher take itself for a part of another job. */
    void (*set_environment)(const char *cluster, lb_user user);

    /* Adjusts the arguments and the environment just before one of `commands` is executed.
     * `cluster` is NULL if the environment names none. */
    void (*prepare_command)(const char *cluster, char **arguments);

    /* Makes the next command start a job for the gang scheduler. That job uses only the hosts on
     * its command line, and starts each rank through `rank_program`. */
    void (*prepare_submitted_job)(const char *rank_program);

    /* Whether a variable, as NAME=VALUE, is a parameter of this MPI that a report should list. */
    bool (*is_reported_variable)(const char *variable);

    /* How many arguments the option at arguments[0] takes, with its values. It is 0 where the
     * launcher's options end. */
    size_t (*option_size)(char *const *arguments);

    /* The first option that chooses hosts, the number of ranks or what starts them, or NULL. */
    const char *(*placing_option)(char *const *arguments);

    /* Whether a shell's command line that the agent is given starts the launcher's daemon. The
     * clock does not charge the launcher's computation. */
    bool (*starts_daemon)(const char *line);

    /* An extended fnmatch pattern for the files in /dev/shm through which ranks on a node meet. */
    const char *rank_segments;

    /* The first refuses a name that is no parameter of this MPI or of our plugins, and the second
     * a value that the parameter cannot take. */
    bool (*check_parameter)(const char *name, lb_error *error);
    bool (*check_value)(const char *name, const char *value, lb_error *error);

    /* For `lambdabed doctor`, with scripts as testbed/cluster/doctor.c describes them. */
    const char *launcher_script; /* succeeds if the user's PATH leads to this launcher */
    const char *launcher_cure;
    const char *plugins_script; /* succeeds if this MPI can load our plugins */

    /* The bytes that a host's daemon and rank take, and what they add for each other host. */
    size_t memory_a_rank, memory_a_peer;
} lb_mpi_launcher;

typedef struct {
    const char *name;               /* of the MPI, for messages */
    const char *program;            /* the launcher's file, to be found on PATH */
    const char *cure;               /* if it is not there */
    const char *const *commands;    /* its own, as above */
    const char *daemon;             /* the name of the program that it starts on each host */
    const char *reported_variables; /* an extended fnmatch pattern, for NAME=VALUE */

    /* As above. */
    bool (*prepare_cluster)(const char *cluster, const lb_topology *topology, const lb_plan *plan,
                            lb_error *error);

    /* Whether the arguments of the other launcher's commands start a program of this MPI. */
    bool (*is_named_in)(char *const *arguments);

    /* Executes `program`, which has been found at `path`, or returns why it does not. The arguments
     * are those of one of its own commands, or else of the other launcher's. `cluster` is NULL if
     * the environment names none. */
    void (*start_job)(const char *cluster, const char *path, bool in_own_words, char **arguments,
                      lb_error *error);
} lb_guest_launcher;

const lb_guest_launcher *lb_launcher_guest(void);

/* These three ask both launchers. */
bool lb_launchers_prepare_cluster(const char *cluster, const lb_topology *topology,
                                  const lb_plan *plan, lb_error *error);
bool lb_launchers_start_daemon(const char *line);
bool lb_launchers_report_variable(const char *variable);

/* The launcher of the MPI for which the plugins were built. */
const lb_mpi_launcher *lb_launcher_in_use(void);

/* Whether a file in /dev/shm was made by ranks of any MPI, also of one that has no launcher here.
 */
bool lb_launcher_is_rank_segment(const char *name);
