/* Puts the user's routes into a rank's forwarding table, in place of the plan's for those pairs. It
 * does no I/O. A job follows a route only if it has a rank on each of the route's hosts. */
#pragma once

#include "controller/optical/forwarding.h"
#include "controller/planner/host_routes.h"

void lb_user_routes_add(const lb_host_routes *routes, const lb_circuit_table *circuits,
                        const lb_placement *placement, lb_route_table *table);

/* Whether a job on these hosts sends any of a pair's large messages along the user's routes. */
bool lb_user_routes_serve(const lb_host_routes *routes, const bool *hosts, lb_host_pair pair);
