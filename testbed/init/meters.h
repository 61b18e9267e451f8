/* Init's side of the switch daemons' meters. */
#pragma once

#include "testbed/preload/meter.h"
#include "topologies/topology.h"

typedef struct {
    int fd;          /* for the daemon */
    lb_meter *ports; /* by number; NULL on a host */
} lb_meters;

/* One for each node. They last as long as the process. */
lb_meters *lb_meters_new(const lb_topology *topology, lb_error *error);

/* The meter of what arrives at a link's end, or NULL on a host. */
lb_meter *lb_meters_at(const lb_meters *nodes, const lb_link_end *end);
