/* A job's TCP connections on this host, as the kernel's sock_diag shows them. So it does not matter
 * which BTL has made them. */
#pragma once

#include <linux/inet_diag.h>

#include "scheduler/protocol.h"

/* Starts as {0}. */
typedef struct {
    struct inet_diag_sockid *all;
    size_t count;
    uint64_t openings; /* how many connections the host had opened when these were found */
} lb_connections;

/* Call it once. Fails if the kernel has no sock_diag for TCP. */
bool lb_connections_prepare(lb_error *error);

/* Finding a job's connections by the inodes of its sockets takes milliseconds. So it is done only
 * when they are stale, which is after the host has opened any connection. */
bool lb_connections_are_stale(lb_connections *connections);
void lb_connections_find(lb_connections *connections, const ino_t *inodes, size_t count);

lb_flight lb_connections_flight(const lb_connections *connections);
