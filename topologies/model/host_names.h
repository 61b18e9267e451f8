/* Values that name hosts, as expectations and events have them. Private to topologies/.
 * `key` is for errors. */
#pragma once

#include "topologies/model/topology.h"
#include "topologies/model/yaml/document.h"

bool lb_host_name_read(const lb_topology *topology, const char *key, const lb_value *value,
                       uint32_t *host, lb_error *error);

/* Reads a list. The caller frees list->nodes, also on failure. */
bool lb_host_names_read(const lb_topology *topology, const char *key, const lb_value *value,
                        lb_node_list *list, lb_error *error);
