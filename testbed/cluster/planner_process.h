/* The process that runs a user's planner. It is the user's, and stays outside the cluster and its
 * clock, with the folder and the environment of the command that starts it. It ends when the last
 * copy of its socket closes, and so with the cluster. */
#pragma once

#include <sys/types.h>

#include "common/ipc/channel.h"
#include "topologies/model/topology.h"

#define LB_PYTHON_PACKAGE "lib/python3/dist-packages/lambdabed" /* in the installed tree */
#define LB_DEFAULT_PLAN_TIMEOUT (60 * LB_SECOND)

/* All zeros for none. */
typedef struct {
    lb_channel *channel;
    pid_t pid;
} lb_planner_process;

/* Whether the calling user can read the file. */
bool lb_planner_file_check(const char *path, lb_error *error);

/* Returns once the file is loaded. That, and each call, may take `timeout` of real time. */
bool lb_planner_process_start(const char *path, const lb_topology *topology, lb_time timeout,
                              lb_planner_process *process, lb_error *error);

/* For a cluster that outlives this command. From now on the planner prints into the cluster's log,
 * and lb_planner_process_end does not wait for it. Does nothing without a planner. */
bool lb_planner_process_detach(lb_planner_process *process, const char *cluster, lb_error *error);

/* Call it after the cluster has ended. */
void lb_planner_process_end(lb_planner_process *process);

/* Whether a cluster's live planner has failed. If so, the error says where and why. */
bool lb_planner_has_failed(const char *cluster, lb_error *failure);
