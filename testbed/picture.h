/* Drawings of a topology. */
#pragma once

#include <stdio.h>

#include "topologies/topology.h"

/* The tree above a row of hosts, and below them the standing circuits and the ring. */
void lb_picture_svg(FILE *out, const lb_topology *topology);

/* For Graphviz: every node and link, and the standing circuits. */
void lb_picture_dot(FILE *out, const lb_topology *topology);
