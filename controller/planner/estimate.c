#include "controller/planner/estimate.h"

#include <math.h>

#include "controller/planner/path_loads.h"

double lb_steered_seconds_within(const lb_topology *topology, const lb_demand *demand,
                                 const lb_splits *steering, double limit)
{
    lb_loads loads = steering->shortest_paths ? lb_path_loads(topology, demand, steering, limit)
                                              : lb_loads_of(topology, demand, steering);
    double seconds = lb_loads_phased(&loads);
    lb_loads_clear(&loads);
    return seconds;
}

double lb_steered_seconds(const lb_topology *topology, const lb_demand *demand,
                          const lb_splits *steering)
{
    return lb_steered_seconds_within(topology, demand, steering, INFINITY);
}
