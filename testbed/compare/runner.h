/* From a variant of an experiment (topologies/model/experiment.h) to a run of it. */
#pragma once

#include "common/child.h"
#include "topologies/model/topology.h"

typedef struct {
    lb_topology *topology;
    lb_strv options; /* of `lambdabed run` */
    lb_strv command;
    bool needs_profile; /* its plan needs traffic, and none was given */
    int traffic;        /* that profile once it is made, or -1 */
    bool needs_optics;
} lb_setup;

/* The MCA parameter that a variant's key sets, or NULL if it sets something else. */
const char *lb_setup_parameter(const char *key);

/* `experiment` has its topology as settings. Clear the setup afterwards, also on failure. */
bool lb_setup_make(const json_t *experiment, const json_t *variant, lb_setup *setup,
                   lb_error *error);
void lb_setup_clear(lb_setup *setup);

/* Runs it once. Returns the report if the command has succeeded, and leaves its output in *result,
 * which is to be cleared either way. */
json_t *lb_setup_run(lb_setup *setup, lb_child_result *result, lb_error *error);
