/* A topology file as a tree of JSON, in which an experiment's variant can change any value by its
 * path. JSON is also YAML, so the result goes back through the parser, which alone checks it. */
#pragma once

#include "topologies/model/topology.h"

/* Every value is a string, and every key is in lower case. */
json_t *lb_topology_settings(const lb_topology *topology);

/* The same for a part of any YAML document. */
struct lb_value;
json_t *lb_settings_of_value(const struct lb_value *value);

/* Whether a key such as "optical.rate" or "tree.0.fanout" begins with one of a topology file's. */
bool lb_settings_has(const char *key);

/* Sets such a key. A value of null removes it. In a list, "*" stands for every place. */
bool lb_settings_set(json_t *settings, const char *key, json_t *value, lb_error *error);
