/* Init's side of the switch daemons' meters. */
#pragma once

#include "testbed/init/wires.h"
#include "testbed/preload/meter.h"
#include "topologies/topology.h"

typedef struct {
    int fd;                   /* for the daemon */
    lb_switch_memory *memory; /* NULL on a host */
} lb_meters;

/* One for each node. They last as long as the process. */
lb_meters *lb_meters_new(const lb_topology *topology, double dilation, lb_error *error);

/* The meter of what arrives at a link's end, or NULL on a host. Ends are numbered link by link, the
 * lower one first. */
lb_meter *lb_meters_at(const lb_meters *nodes, const lb_topology *topology, size_t end);

/* Tells the daemons their links' rates, from a reading of every end's shaper. */
void lb_meters_set_rates(const lb_meters *nodes, const lb_topology *topology,
                         const lb_shaper_reading *shapers);
