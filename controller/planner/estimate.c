#include "controller/planner/estimate.h"

#include <math.h>

#include "controller/planner/path_loads.h"

double lb_estimate_seconds_within(const lb_topology *topology, const lb_demand *demand,
                                  const lb_splits *splits, double limit)
{
    lb_loads loads = splits->shortest_paths ? lb_path_loads(topology, demand, splits, limit)
                                            : lb_loads_of(topology, demand, splits);
    double seconds = lb_loads_phased(&loads);
    lb_loads_clear(&loads);
    return seconds;
}

double lb_estimate_seconds(const lb_topology *topology, const lb_demand *demand,
                           const lb_splits *splits)
{
    return lb_estimate_seconds_within(topology, demand, splits, INFINITY);
}
