/* Finds the shape of a packet network from its links, and lays it out to suit that shape. */
#pragma once

#include "testbed/pages/topology/drawing.h"

/* Release it with lb_drawing_free. */
lb_drawing lb_topology_layout(const lb_topology *topology);
