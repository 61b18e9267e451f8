/* Which daemons a cluster has, and with which arguments and sockets each is started. These
 * functions only add them to the supervisor. Init opens their listening sockets and keeps them, so
 * a client's connection waits, instead of failing, while a daemon is restarted. */
#pragma once

#include "testbed/init/init.h"
#include "testbed/init/supervisor.h"

#define LB_CONTROLLER_DAEMON "controller"
#define LB_DRIVER_DAEMON "mininet"
#define LB_BOARD_DAEMON "%s-board"
#define LB_SWITCH_DAEMON "%s-vswitchd"
#define LB_SCHEDULER_DAEMON "scheduler"
#define LB_GANG_DAEMON "%s-gang"
#define LB_RANK_PROGRAM "lambdabed-rank" /* a link in the state folder */

/* The driver builds the nodes and links, and answers once on `channel` (common/ipc/channel.h) with
 * "shells", a process in each node, in the topology's order. Then it serves Mininet's prompt. */
bool lb_add_driver(lb_supervisor *supervisor, const lb_cluster_spec *spec, int channel,
                   lb_error *error);

/* Opens the controller's sockets, which stay open while it restarts. */
bool lb_add_controller(lb_supervisor *supervisor, const lb_cluster_spec *spec, lb_error *error);

/* `nodes` follows the topology's nodes. The driver has prepared the databases. */
void lb_add_switches(lb_supervisor *supervisor, const lb_cluster_spec *spec,
                     const lb_namespaces *nodes);

/* The hosts' boards, if there is a ring. */
bool lb_add_boards(lb_supervisor *supervisor, const lb_cluster_spec *spec,
                   const lb_namespaces *nodes, lb_error *error);

/* The gang scheduler, and its daemon on each host, unless they are there. */
bool lb_add_scheduler(lb_supervisor *supervisor, const lb_cluster_spec *spec,
                      const lb_namespaces *nodes, lb_error *error);

/* The daemon for the topology's events, if it has any. */
void lb_add_events(lb_supervisor *supervisor, const lb_cluster_spec *spec);
