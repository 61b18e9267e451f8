/* The links' loads when large messages take shortest paths, hop by hop as the ranks' tables would
 * send them. Equal paths are shared out by rank. A demand that knows only hosts counts as having
 * one rank on each host of a job. */
#pragma once

#include "controller/planner/loads.h"
#include "controller/planner/shortest_paths.h"

/* Over those circuits whose hosts may both relay. */
lb_paths *lb_paths_of_splits(const lb_topology *topology, const lb_splits *splits,
                             const bool *relays);

/* Finding paths is costly, so this stops early once lb_loads_phased would be above `limit`. */
lb_loads lb_path_loads(const lb_topology *topology, const lb_demand *demand,
                       const lb_splits *splits, double limit);

/* With the paths of lb_paths_of_splits, for a caller that has other uses for them. The demand
 * must know its ranks. */
lb_loads lb_path_loads_over(const lb_topology *topology, const lb_demand *demand, lb_paths *paths);
