/* Splits traffic over given circuits and the uplink, so that the busiest link's time, summed over
 * the phases, is least. */
#pragma once

#include "controller/planner/loads.h"

/* Adds the shares to splits that have only circuits. Takes time in proportion to the pairs of hosts
 * that communicate, times the circuits between their leaves. */
void lb_optimise_splits(const lb_topology *topology, const lb_demand *demand, lb_splits *splits);
