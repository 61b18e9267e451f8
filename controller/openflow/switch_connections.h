/* The real switches: accepts their connections, and keeps each programmed. */
#pragma once

#include <event2/event.h>

#include "controller/openflow/reconcile.h"

typedef struct lb_fabric lb_fabric;

/* Takes over the listening socket. `news` is activated after a switch has answered anything. */
lb_fabric *lb_fabric_new(struct event_base *base, const lb_topology *topology, int fd,
                         struct event *news);
void lb_fabric_free(lb_fabric *fabric);

/* As lb_reconciler_want. Give every switch a program before the loop runs. */
void lb_fabric_program(lb_fabric *fabric, uint32_t node, lb_flow_set program, uint64_t revision);

/* As its switch last said. A host's port never counts as down. */
bool lb_fabric_is_down(const lb_fabric *fabric, const lb_link_end *port);

bool lb_fabric_connected(const lb_fabric *fabric, uint32_t node);
const lb_reconciler *lb_fabric_table(const lb_fabric *fabric, uint32_t node);
