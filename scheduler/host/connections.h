/* A job's TCP connections on this host, as the kernel's sock_diag shows them. So it does not matter
 * which BTL has made them. */
#pragma once

#include <linux/inet_diag.h>

#include "scheduler/protocol.h"

/* Starts as {0}. */
typedef struct {
    struct inet_diag_sockid *all;
    size_t count;
    uint64_t openings; /* of any connection on the host, when these were found */
} lb_connections;

/* Fails where the kernel cannot tell. */
bool lb_connections_prepare(lb_error *error);

/* Finding them takes milliseconds, so it is done only after the host has opened one. */
bool lb_connections_are_stale(lb_connections *connections);
void lb_connections_find(lb_connections *connections, const ino_t *inodes, size_t count);

lb_flight lb_connections_flight(const lb_connections *connections);
