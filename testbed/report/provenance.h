/* The parts of a report that come from the state folder and from this process. */
#pragma once

#include "testbed/cluster/cluster.h"

#define LB_MAX_SPANS 10000

/* {"version", "topology_file", "command", "environment"}: what it takes to repeat the
 * run. The last two are null unless it is this process's. */
json_t *lb_provenance(const lb_cluster *cluster, bool of_command);

/* The latest [{"hosts", "from", "to"}] in emulated seconds since then; `to` is null while it is up.
 */
json_t *lb_circuit_spans(const lb_cluster *cluster, lb_time since);
