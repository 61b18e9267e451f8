/* A cluster's state folder, through which its programs find each other. It has the cluster's name,
 * and is in the root that common/abi/state_root.h has in use.
 *
 * Init holds a lock in the folder for as long as it lives. A folder whose lock is free therefore
 * belongs to a dead cluster, and whoever can write to the root may remove it. */
#pragma once

#include <sys/types.h>

#include "common/abi/state_root.h"

#define LB_CLUSTER_VARIABLE "LAMBDABED_CLUSTER"
#define LB_DEFAULT_CLUSTER "default"
#define LB_MAX_CLUSTER_NAME 48 /* the path of a socket is short */
#define LB_MAX_STATE_FOLDER 74 /* bytes of its path: that name, under /tmp with any uid */

#define LB_STATE_INIT_SOCKET "init.sock"
#define LB_STATE_CONTROL_SOCKET "control.sock"
#define LB_STATE_CLOCK_SOCKET "clock.sock"
#define LB_STATE_SHELL_SOCKET "shell.sock"
#define LB_STATE_TOPOLOGY "topology.yaml"
#define LB_STATE_JOB_LOG "ledger" /* as in LAMBDABED_LEDGER */
#define LB_STATE_LAUNCH_LOG "launches"
#define LB_STATE_MACHINES "machines.json" /* only if it runs on Slurm's */
#define LB_STATE_CIRCUITS "circuits.json"
#define LB_STATE_EVENTS "events.json"
#define LB_STATE_PLAN "plan.json"
#define LB_STATE_PLANNER_FAILURE "planner-failure.json"
#define LB_STATE_PLANNER_LOG LB_STATE_LOGS "/planner.log"
#define LB_STATE_PYTHON "python" /* holds a link to the Python package */
#define LB_STATE_TRAFFIC "traffic.csv"
#define LB_STATE_PROFILE "profile"
#define LB_STATE_PROGRESS "progress" /* of the Mininet driver, in words */
#define LB_STATE_BIN "bin"
#define LB_STATE_BOARDS "boards"
#define LB_STATE_GANG "gang"
#define LB_STATE_LOGS "logs"
#define LB_STATE_SWITCHES "switches"
#define LB_STATE_WAITS "waits" /* the sockets of common/ipc/stall_report.h */
/* Open vSwitch accepts a controller's socket only in the folder of its own sockets. */
#define LB_STATE_OPENFLOW_SOCKET LB_STATE_SWITCHES "/openflow.sock"
/* A tmpfs that only the cluster sees, and the folders in it. */
#define LB_STATE_PRIVATE "private"
#define LB_STATE_HOME LB_STATE_PRIVATE "/home"
#define LB_STATE_COUNTERS LB_STATE_PRIVATE "/counters"
#define LB_STATE_LINK_LOG LB_STATE_PRIVATE "/link-log"
#define LB_STATE_NAMESPACES LB_STATE_PRIVATE "/namespaces" /* the hosts' networks, by name */
#define LB_STATE_SESSIONS LB_STATE_PRIVATE "/sessions"

bool lb_state_check_name(const char *cluster, lb_error *error);
lb_path lb_state_path(const char *cluster, const char *file);

/* Removes the folders of dead clusters and makes this one. It is the caller's until that exits.
 * Only root and the owner can enter it, whatever the modes of the files in it. *taken tells a name
 * in use from other failures. */
bool lb_state_claim(const char *cluster, uid_t owner, bool *taken, lb_error *error);
void lb_state_release(const char *cluster);

/* Fails with the message for a name that is in use. */
bool lb_state_name_is_taken(const char *cluster, lb_error *error);

/* Why a cluster ended by itself. The owner can read it until the name is next used or taken down.
 * The caller frees the text, which is NULL if there is none. */
void lb_state_note_failure(const char *cluster, uid_t owner, const char *reason);
char *lb_state_failure(const char *cluster);
void lb_state_forget_failure(const char *cluster);

/* Removes the folders of dead clusters. Does nothing in another user's root. */
void lb_state_sweep(void);

/* Links a file of the installed tree into the folder. MPI's launcher and the loader split paths
 * at spaces, which the tree's own path may contain. */
bool lb_state_link(const char *cluster, const char *file, const char *installed, lb_error *error);

/* A listening socket that only its owner and root may connect to, or -1. */
int lb_state_listen(const char *cluster, const char *file, int type, uid_t owner, lb_error *error);

/* A connection for common/ipc/fd_message.h, or -1 with errno set. */
int lb_state_connect(const char *cluster, const char *file);
