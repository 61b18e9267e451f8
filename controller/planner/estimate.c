#include "controller/planner/estimate.h"

#include <math.h>

#include "controller/planner/attach/planning.h"
#include "controller/planner/path_loads.h"

static lb_loads loads_of(const lb_topology *topology, const lb_demand *demand,
                         const lb_splits *splits, double limit)
{
    if (!lb_circuits_are_switched(topology))
        return splits->shortest_paths ? lb_path_loads(topology, demand, splits, limit)
                                      : lb_loads_of(topology, demand, splits);
    lb_fabric fabric = lb_fabric_of_splits(topology, splits);
    lb_loads loads = lb_switched_loads(&fabric, demand);
    lb_fabric_clear(&fabric);
    return loads;
}

double lb_estimate_seconds_within(const lb_topology *topology, const lb_demand *demand,
                                  const lb_splits *splits, double limit)
{
    lb_loads loads = loads_of(topology, demand, splits, limit);
    double seconds = lb_loads_phased(&loads);
    lb_loads_clear(&loads);
    return seconds;
}

double lb_estimate_seconds(const lb_topology *topology, const lb_demand *demand,
                           const lb_splits *splits)
{
    return lb_estimate_seconds_within(topology, demand, splits, INFINITY);
}
