/* The connections to the switches. This is the part of openflow/ that does I/O: it accepts each
 * connection, identifies the switch by its datapath id, and drives its session and its
 * reconciler. A switch's program outlasts its connection. */
#pragma once

#include <event2/event.h>

#include "controller/openflow/reconcile.h"

typedef struct lb_switch_connections lb_switch_connections;

/* Takes over the listening socket. `answered` is activated after a switch has answered anything. */
lb_switch_connections *lb_switch_connections_new(struct event_base *base,
                                                 const lb_topology *topology, int fd,
                                                 struct event *answered);
void lb_switch_connections_free(lb_switch_connections *connections);

/* As lb_reconciler_want. Give every switch a program before the loop runs. */
void lb_switch_connections_program(lb_switch_connections *connections, uint32_t node,
                                   lb_flow_set program, uint64_t revision);

/* As its switch last said. A host's port never counts as down. */
bool lb_switch_connections_is_down(const lb_switch_connections *connections,
                                   const lb_link_end *port);

bool lb_switch_connections_connected(const lb_switch_connections *connections, uint32_t node);
const lb_reconciler *lb_switch_connections_table(const lb_switch_connections *connections,
                                                 uint32_t node);
