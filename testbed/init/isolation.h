/* The namespaces of a cluster and of its nodes. They keep clusters from seeing each other and the
 * machine's network, and the kernel removes all that is in them when their last process ends. */
#pragma once

#include <sys/types.h>

#include "common/error.h"

/* Like fork, but the child is PID 1 of a new PID namespace. */
pid_t lb_fork_isolated(lb_error *error);

/* Makes that child the head node: its own network, mounts, /proc, /sys, /dev/shm and host name. */
bool lb_isolate(lb_error *error);

bool lb_mount(const char *type, const char *path, const char *options, lb_error *error);

/* Keeps a node's namespaces open, so that they outlive Mininet's shell in them. */
typedef struct {
    int network, mounts, hostname, ipc;
} lb_namespaces;

bool lb_namespaces_open(lb_namespaces *namespaces, pid_t pid, lb_error *error);
bool lb_namespaces_enter(const lb_namespaces *namespaces, lb_error *error);
