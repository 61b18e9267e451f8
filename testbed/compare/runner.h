/* Turns one variant of an experiment into a call of `lambdabed run`, and makes that call. All of a
 * variant's settings are checked when its runner is made, so a mistake costs no run. */
#pragma once

#include "common/child.h"
#include "testbed/compare/experiment_spec.h"
#include "testbed/report/model.h"
#include "topologies/model/topology.h"

typedef struct {
    lb_topology *topology;
    lb_strv options; /* of `lambdabed run` */
    lb_strv command;
    bool needs_profile; /* Its plan needs traffic, and none was given. */
    int traffic;        /* that profile once it is made, or -1 */
    bool needs_optics;
} lb_variant_runner;

/* Clear the runner afterwards, also on failure. */
bool lb_variant_runner_init(lb_variant_runner *runner, const lb_experiment_spec *experiment,
                            const lb_variant *variant, lb_error *error);
void lb_variant_runner_clear(lb_variant_runner *runner);

/* Runs the variant once, and fails unless the command succeeds. Clear both results either way. */
bool lb_variant_runner_run(lb_variant_runner *runner, lb_child_result *child, lb_run_report *report,
                           lb_error *error);
