/* The sections `switches` and `links`. Private to topologies/. */
#pragma once

#include "topologies/model/yaml/document.h"
#include "topologies/model/topology.h"

/* Both take a list or NULL. The topology has its hosts, and room for the rest. */
bool lb_graph_add_switches(lb_topology *topology, const lb_value *list, lb_error *error);

/* Without a tree they are the packet network, and must join all nodes; `place` is for saying so. */
bool lb_graph_add_links(lb_topology *topology, const lb_value *list, const lb_value *place,
                        lb_error *error);

/* routing.c. Fills in topology->routing for its links. Fails for a way of too many hops. */
bool lb_routing_make(lb_topology *topology, lb_error *error);
