/* Passes all the hosts that mpirun has been told of through mpi-plugin/launch/openmpi/ras/host_lists.h,
 * before Open MPI reads them. By then it has itself sorted out options, variables, and files of
 * either. */
#pragma once

#include "orte_config.h"

#include "orte/runtime/orte_globals.h"

#include "topologies/model/topology.h"

typedef struct {
    const lb_topology *topology;
    const char *host_file; /* the cluster's own */
    bool in_sequence;      /* that has a line for each rank */
} lb_allocation_defaults;

bool lb_allocation_prepare(orte_job_t *job, const lb_allocation_defaults *defaults,
                           lb_error *error);
