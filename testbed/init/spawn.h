/* Starting users' commands inside the cluster. */
#pragma once

#include "common/ipc/fd_message.h"
#include "testbed/init/init.h"
#include "testbed/init/isolation.h"

#define LB_EXEC_PROGRAM "lambdabed-exec" /* a link in the state folder */

/* Forks the command of `run`, which keeps the caller's session, terminal and descriptors. It waits
 * for a byte on *gate. */
pid_t lb_spawn_gated(const lb_cluster_spec *spec, int *gate, lb_error *error);

/* Starts what a client asks for on a node, in a session of its own, as the client's user:
 *   {"argv", "environment", "folder", "umask", "limits": [[soft, hard], ...], "uid", "gid",
 *    "descriptors": [the number for each attached one], "terminal": BOOL}
 * Only a root client is believed about "uid" and "gid". `clocked` is the cluster's name, or NULL on
 * the head node. Returns the process id, or -1. */
pid_t lb_spawn(int client, const lb_fd_message *request, const lb_namespaces *node, uid_t owner,
               const char *clocked, lb_error *error);
