/* What `run` and `up` have in common: from their arguments to a cluster that could start. */
#pragma once

#include "common/files.h"
#include "common/text.h"
#include "testbed/cli/options.h"
#include "testbed/init/init.h"

#define LB_CLUSTER_OPTIONS                                                                         \
    (LB_TAKES(NAME) | LB_TAKES(REPORT) | LB_TAKES(CIRCUITS) | LB_TAKES(PLAN) |                     \
     LB_TAKES(DILATION) | LB_TAKES(TRAFFIC) | LB_TAKES(PROFILE) | LB_TAKES(PLAN_FILE) |            \
     LB_TAKES(STRICT) | LB_TAKES(DATAPATH) | LB_TAKES(PLACE) | LB_TAKES(POLICY) |                  \
     LB_TAKES(QUANTUM) | LB_TAKES(NO_FLOW_CACHE) | LB_TAKES(TRACE) | LB_TAKES(PLAN_TIMEOUT))

/* Loads a path with the calling user's rights, or a shipped topology by its name. */
lb_topology *lb_find_topology(const char *file, uint32_t max_hosts, lb_error *error);

/* A name for a cluster's state folder that no other cluster has. */
lb_text lb_unique_name(const char *verb);

/* Checks all input, and last that this is root. Fills the spec but for its command and signal
 * mask. Returns the spec's topology; the caller frees that, and clears the spec. */
lb_topology *lb_spec_from_arguments(const lb_arguments *arguments, const char *default_name,
                                    lb_cluster_spec *spec, lb_error *error);

/* The part of those checks that needs no planning, and suits a cluster on another machine. */
lb_topology *lb_spec_check_arguments(const lb_arguments *arguments, lb_error *error);

/* Clears the plan and the machines, and ends the planner's process. */
void lb_spec_clear(lb_cluster_spec *spec);
