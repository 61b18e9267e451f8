/* The links' settings while a cluster is up, and the record of their changes. */
#pragma once

#include "testbed/init/isolation.h"
#include "topologies/model/topology.h"

typedef struct lb_link_settings lb_link_settings;

/* `nodes` follows the topology's nodes. */
lb_link_settings *lb_link_settings_new(const lb_topology *topology, const lb_namespaces *nodes,
                                       int timekeeper);

/* `settings` has texts for lb_link_parameters_set, and perhaps "state": "up" or "down". They have
 * taken effect when it returns. */
bool lb_link_settings_change(lb_link_settings *wires, size_t link, json_t *settings,
                             lb_error *error);

/* {"name", "kind", "up", "description"}, and what lb_link_parameters_add_json adds. */
json_t *lb_link_settings_link_json(const lb_link_settings *wires, size_t link);

/* {"links": [all of those], "changes": [the same, each with the emulated time it was made "at"]} */
json_t *lb_link_settings_json(const lb_link_settings *wires);
