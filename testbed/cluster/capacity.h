/* What a cluster needs of the machine, and whether the machine has that left. A start that ran out
 * halfway would take minutes to fail, or have the kernel kill other programs for memory.
 *
 * The needs `with_job` are those with one MPI rank on each host, without the program's own. */
#pragma once

#include "topologies/model/machines.h"

typedef enum {
    LB_MEMORY,      /* bytes */
    LB_DESCRIPTORS, /* in the process that has most */
    LB_THREADS,
    LB_NAMESPACES, /* of each kind */
    LB_TERMINALS,
    LB_RESOURCES,
} lb_resource;

typedef struct {
    uint64_t amounts[LB_RESOURCES];
} lb_needs;

/* Of a spread cluster, only this machine's part counts. */
lb_needs lb_cluster_needs(const lb_topology *topology, const lb_machines *machines, bool with_job);

/* Whether the command is known to start a rank on each host. */
bool lb_job_takes_all_hosts(const lb_topology *topology, char *const *command);

/* The error names every limit that is too low. It reads /proc and /sys under `root`, which is ""
 * except in tests. A limit that cannot be read is taken to be no limit. */
bool lb_capacity_check(const lb_topology *topology, const lb_machines *machines, bool with_job,
                       const char *root, lb_error *error);

/* Raises this process's soft limit on descriptors, if that is too low for a launcher or a rank to
 * be connected to all hosts. */
void lb_allow_connections(const lb_topology *topology);
