/* Divides a topology's hosts among machines, with METIS, so that few links of the packet network
 * lie between hosts of different machines. It does no I/O.
 *
 * Each machine gets a share that goes by its cores and their speed, and at least one host. Hosts
 * that forward packets stay on the lead, since the timekeeper and the controller use their routes.
 */
#pragma once

#include "topologies/model/machines.h"

/* Fails, with the name of the obstacle, if the topology cannot be cut into so many parts. */
bool lb_cut_check(const lb_topology *topology, size_t machines, lb_error *error);

/* Fills in each machine's hosts, and indexes them. */
bool lb_cut(const lb_topology *topology, lb_machines *machines, lb_error *error);
