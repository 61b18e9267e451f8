/* Experiment files: a topology, a command, and the variants that `lambdabed compare` runs it in.
 * docs/experiments.md has the format. */
#pragma once

#include "topologies/model/settings.h"

#define LB_MAX_VARIANTS 256
#define LB_MAX_REPEATS 1000

#define LB_TOPOLOGY_KEY "topology" /* of a variant that has another topology altogether */

/* Whether the file has a key that only an experiment has. */
bool lb_file_is_experiment(const char *path);

/* {"run": [words], "variants": [{"name", "set": {KEY: value}, and optionally "against",
 * "published", "jobs"}]}, and those of the other keys that it has. "topology" is a name, a path or
 * settings, "topologies" maps names to settings, and the rest are texts. */
json_t *lb_experiment_load(const char *path, lb_error *error);

/* The variants for all combinations in {KEY: [values]}, with the last key changing fastest. */
json_t *lb_experiment_cross(const json_t *vary, lb_error *error);

/* A key's value as a variant's name has it. The caller frees it. */
char *lb_experiment_value_text(const json_t *value);
