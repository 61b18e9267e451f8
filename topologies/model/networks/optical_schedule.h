/* The keys `schedule` and `forwarding` of the section `optical`. Private to topologies/. */
#pragma once

#include "topologies/model/networks/network.h"

#define LB_SCHEDULE_EXAMPLE "{kind: round-robin, slice: 200us}"

/* Reads them from that section, once its other keys are in the topology. */
bool lb_optical_read_schedule(lb_topology *topology, const lb_value *optical, lb_error *error);

/* The line of lb_topology_print_networks for an optical switch that has a schedule. */
void lb_optical_print_schedule(const lb_topology *topology, FILE *out);
