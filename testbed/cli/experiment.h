/* What `compare` and `validate` have in common: from their arguments to an experiment in the form
 * of testbed/compare/experiment_spec.h. */
#pragma once

#include "testbed/cli/options.h"

/* Whether this names an experiment file or a shipped experiment, and not a topology. */
bool lb_names_experiment(const char *name);

/* From a file, or from keys and a command, with the options applied. The repeats are no part of it,
 * so that more can be added to the same results. NULL on failure. */
json_t *lb_experiment_from_arguments(const lb_arguments *arguments, uint32_t *repeats,
                                     lb_error *error);
