/* The namespaces of a cluster and of its nodes. They keep clusters from seeing each other and the
 * machine's network, and the kernel removes all that is in them when their last process ends. */
#pragma once

#include <sys/types.h>

#include "common/user.h"

/* Whether a cluster for this user needs a user namespace. In that, init and the daemons are the
 * user too, and hold all capabilities over the cluster's own namespaces and none over the machine.
 */
bool lb_is_rootless(lb_user owner);

/* Like fork, but the child is PID 1 of a new PID namespace. The caller has no other threads. */
pid_t lb_fork_isolated(bool rootless, lb_error *error);

/* Makes that child the head node: its own network, mounts, /proc, /sys, /dev/shm and host name. */
bool lb_isolate(bool rootless, lb_user owner, lb_error *error);

bool lb_mount(const char *type, const char *path, const char *options, lb_error *error);

/* Keeps a node's namespaces open, so that they outlive Mininet's shell in them. */
typedef struct {
    int network, mounts, hostname, ipc;
} lb_namespaces;

bool lb_namespaces_open(lb_namespaces *namespaces, pid_t pid, lb_error *error);
bool lb_namespaces_enter(const lb_namespaces *namespaces, lb_error *error);

/* Gives a node its host name and its own /sys, for a caller on the head node. */
bool lb_namespaces_furnish(const lb_namespaces *node, const lb_namespaces *head, const char *name,
                           lb_error *error);
