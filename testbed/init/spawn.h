/* Starts users' commands inside the cluster. Only init can: it is the one process that holds the
 * nodes' namespaces, and a client may have no rights to enter them. */
#pragma once

#include "testbed/init/init.h"
#include "testbed/init/isolation.h"
#include "testbed/init/protocol.h"

#define LB_EXEC_PROGRAM "lambdabed-exec" /* a link in the state folder */

/* Forks the command of `run`, which keeps the caller's session, terminal and descriptors. It waits
 * for a byte on *gate. */
pid_t lb_spawn_gated(const lb_cluster_spec *spec, int *gate, lb_error *error);

typedef struct {
    const lb_cluster_spec *spec;
    const lb_init_spawn *request;
    int client;     /* the socket on which the request came */
    const int *fds; /* that came with it */
    size_t fd_count;
    const lb_namespaces *node;
    bool is_on_clock;
    uid_t member; /* the client's user if that is a member of a class, or LB_NO_USER */
} lb_spawning;

/* Starts the command in a session of its own, as the client's user. A root client may name the
 * cluster's owner instead. Returns the process id, or -1. */
pid_t lb_spawn(const lb_spawning *spawning, lb_error *error);

/* Signals a command of either kind, with its process group if it leads one. 0 is no command. */
void lb_spawn_signal(pid_t command, int number);
