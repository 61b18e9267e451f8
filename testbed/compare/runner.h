/* Turns each variant of an experiment into the arguments of `lambdabed run`. All of a variant's
 * settings are checked when its runner is made, so a mistake costs no run. */
#pragma once

#include "testbed/compare/experiment_spec.h"
#include "topologies/model/topology.h"

typedef struct {
    lb_topology *topology;
    lb_strv options; /* of `lambdabed run` */
    lb_strv command;
    bool is_traced;
    bool needs_optics;
    bool needs_profile;      /* Its plan needs traffic, and none was given. */
    lb_strv profile_options; /* of the run that makes that profile */
    int traffic;             /* the profile once it is made, or -1 */
} lb_variant_runner;

/* One for each variant, or NULL. */
lb_variant_runner *lb_variant_runners_new(const lb_experiment_spec *experiment, lb_error *error);
void lb_variant_runners_free(lb_variant_runner *runners, size_t count);

/* Whether no variant's times depend on the machine: computation is free, and codecs are named. */
bool lb_variant_runners_are_exact(const lb_variant_runner *runners, size_t count);
