/* Draws a topology, for `lambdabed graph` and for the page of a run. */
#pragma once

#include <stdio.h>

#include "topologies/model/topology.h"

/* What a run adds to the picture. */
typedef struct {
    const double *loads;          /* by link: its busier direction's share of its rate */
    const lb_host_pair *circuits; /* in place of the standing ones */
    size_t circuit_count;
} lb_picture_overlay;

/* The packet network in a layout that suits its shape, with the circuits and the AWG ring as arcs
 * between the hosts. `overlay` may be NULL. */
void lb_picture_svg(FILE *out, const lb_topology *topology, const lb_picture_overlay *overlay);

/* For Graphviz: every node and link, and the standing circuits. */
void lb_picture_dot(FILE *out, const lb_topology *topology);
