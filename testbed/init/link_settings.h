/* The links' settings while a cluster is up, and the record of their changes. */
#pragma once

#include "testbed/init/isolation.h"
#include "topologies/model/topology.h"

typedef struct lb_wires lb_wires;

/* `nodes` follows the topology's nodes. */
lb_wires *lb_wires_new(const lb_topology *topology, const lb_namespaces *nodes, int timekeeper);

/* `settings` has texts for lb_wire_set, and perhaps "state": "up" or "down". They have taken effect
 * when it returns. */
bool lb_wires_change(lb_wires *wires, size_t link, json_t *settings, lb_error *error);

/* {"name", "kind", "up", "description"}, and what lb_wire_add_json adds. */
json_t *lb_wires_link_json(const lb_wires *wires, size_t link);

/* {"links": [all of those], "changes": [the same, each with the emulated time it was made "at"]} */
json_t *lb_wires_json(const lb_wires *wires);
