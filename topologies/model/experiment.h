/* Experiment files, and topologies with some values changed. docs/experiments.md has the format. */
#pragma once

#include "topologies/model/topology.h"

#define LB_MAX_VARIANTS 256
#define LB_MAX_REPEATS 1000

/* {"name", "topology": a name, a path or settings, "run": [words],
 *  "variants": [{"name", "set": {KEY: value}, and optionally "against", "published", "jobs"}]},
 * and those of "about", "repeats", "dilation", "measure", "better" and "timeout" that it has. */
json_t *lb_experiment_load(const char *path, lb_error *error);

/* The variants for all combinations in {KEY: [values]}, with the last key changing fastest. */
json_t *lb_experiment_cross(const json_t *vary, lb_error *error);

/* A topology's file as JSON, in which every value is a string and every key in lower case. */
json_t *lb_topology_settings(const lb_topology *topology);

/* Whether a key such as "optical.rate" or "tree.0.fanout" begins with one of a topology file's. */
bool lb_settings_has(const char *key);

/* Sets that key; a value of null removes it. Only the parser can tell whether the result is right.
 */
bool lb_settings_set(json_t *settings, const char *key, json_t *value, lb_error *error);
