/* Rewrites every list of hosts that mpirun was given, by the rules of host_lists.h, before Open MPI
 * reads it. At that point Open MPI has already merged its options, variables and parameter files,
 * so each list is found in one place. */
#pragma once

#include "orte_config.h"

#include "orte/runtime/orte_globals.h"

#include "topologies/model/topology.h"

typedef struct {
    const lb_topology *topology;
    const char *host_file; /* the cluster's own */
    bool in_sequence;      /* that file has a line for each rank */
} lb_allocation_defaults;

bool lb_allocation_prepare(orte_job_t *job, const lb_allocation_defaults *defaults,
                           lb_error *error);
