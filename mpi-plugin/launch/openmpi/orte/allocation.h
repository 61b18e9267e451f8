/* Rewrites every list of hosts that mpirun was given, by the rules of ras/host_lists.h, before ORTE
 * reads it. At that point Open MPI has already merged its options, variables and parameter files,
 * so each list is found in one place. */
#pragma once

#include "orte_config.h"

#include "orte/runtime/orte_globals.h"

#include "mpi-plugin/launch/openmpi/ras/launch.h"

bool lb_allocation_prepare(orte_job_t *job, const lb_topology *topology,
                           const lb_ras_settings *settings, lb_error *error);
