/* Rewrites every list of hosts that mpirun was given, by the rules of ras/host_lists.h.
 *
 * PRRTE reads the lists twice. It first starts a daemon on every host that any of them names, and
 * only then makes the job, with its number of ranks and its mapping policy. So the first pass
 * settles the hosts' names, and the second their slots. */
#pragma once

#include "prte_config.h"

#include "src/runtime/prte_globals.h"

#include "mpi-plugin/launch/openmpi/ras/launch.h"

/* `daemons` is the job of the daemons themselves. */
bool lb_allocation_name_hosts(prte_job_t *daemons, const lb_topology *topology,
                              const lb_ras_settings *settings, lb_error *error);

/* For the job on mpirun's command line. */
bool lb_allocation_grant_slots(prte_job_t *job, const lb_topology *topology,
                               const lb_ras_settings *settings, lb_error *error);

/* For every job, spawned ones too. Unless the user says otherwise, its ranks fill host after host
 * and are not bound, where PRRTE would go by the machine's cores. */
void lb_allocation_set_policies(prte_job_t *job);
