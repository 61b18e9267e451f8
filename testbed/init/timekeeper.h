/* Init's side of the timekeeper: starting it, handing it the TAPs, and the requests of
 * clock/control.h. Init waits for each answer, and serves no client meanwhile. */
#pragma once

#include "clock/control.h"
#include "testbed/init/init.h"
#include "testbed/init/supervisor.h"

#define LB_TIMEKEEPER_DAEMON "timekeeper"
#define LB_TUNNEL "tunnel%u" /* the TAP on the management network that leads to that machine */

/* Returns init's end of the socket to it, or -1. */
int lb_timekeeper_add(lb_supervisor *supervisor, const lb_cluster_spec *spec, lb_error *error);

/* The driver has made the TAPs. `nodes` follows the topology's nodes. */
bool lb_timekeeper_attach(int timekeeper, const lb_cluster_spec *spec, const lb_namespaces *nodes,
                          lb_error *error);

/* Hands it a copy of the connection to another machine's timekeeper. */
bool lb_timekeeper_join(int timekeeper, const lb_cluster_spec *spec, const lb_namespaces *head,
                        uint32_t machine, int socket, lb_error *error);

bool lb_timekeeper_ask(int timekeeper, lb_keeper_request request, const int *fds, size_t count,
                       lb_keeper_status *status, lb_error *error);
