/* What other checks need to know of circuits that end at packet switches. */
#pragma once

#include "testbed/check/probes.h"

/* The route that the controller gives large messages now, over such circuits or else on the packet
 * network. */
bool lb_probe_route_in_force(const lb_probes *probes, lb_host_pair hosts, lb_probe_route *route,
                             lb_error *error);
