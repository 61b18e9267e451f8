/* Init's side of the timekeeper: it starts it, hands it the TAPs, and asks it things. */
#pragma once

#include "clock/control.h"
#include "testbed/init/init.h"
#include "testbed/init/supervisor.h"

#define LB_TIMEKEEPER_DAEMON "timekeeper"

/* Returns init's end of the socket to it, or -1. */
int lb_timekeeper_add(lb_daemons *daemons, const lb_cluster_spec *spec, lb_error *error);

/* The driver has made the TAPs. `nodes` follows the topology's nodes. */
bool lb_timekeeper_attach(int timekeeper, const lb_topology *topology, const lb_namespaces *nodes,
                          lb_error *error);

bool lb_timekeeper_ask(int timekeeper, lb_keeper_request request, const int *fds, size_t count,
                       lb_keeper_status *status, lb_error *error);
