/* Reads the kernel's own counters in the nodes. They cover what the timekeeper cannot see: traffic
 * on the management network, packets that a TAP dropped, and TCP's shortages of memory. */
#pragma once

#include "testbed/init/isolation.h"
#include "testbed/report/evidence.h"
#include "topologies/model/topology.h"

/* The management links, as lb_counters_json gives the others. */
json_t *lb_management_links(const lb_topology *topology, const lb_namespaces *head,
                            lb_error *error);

/* Adds "management_packets", "memory_shortages" and the TAPs' "emulator_drops". */
bool lb_add_kernel_evidence(const lb_topology *topology, const lb_namespaces *head,
                            const lb_namespaces *nodes, lb_evidence *evidence, lb_error *error);
