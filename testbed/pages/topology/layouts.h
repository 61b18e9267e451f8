/* The ways to lay out a packet network. Each gives all its nodes boxes that do not overlap, and all
 * its links curves. topology_layout.c chooses among them. */
#pragma once

#include "testbed/pages/topology/drawing.h"
#include "testbed/pages/topology/shapes.h"

/* Hosts in the lowest row, and each switch as many rows up as it is links from a host. It does
 * nothing and returns false if there would be more rows of switches than `max_rows`, or if more
 * than that share of the links between switches would lie within a row. A `tree` always fits. */
bool lb_layout_rows(lb_drawing *drawing, unsigned max_rows, double max_share_within_rows);

/* Two dimensions as rows and columns, and any others along a diagonal at each crossing. */
void lb_layout_grid(lb_drawing *drawing, const lb_backbone *backbone, const lb_grid_shape *grid);

/* The vertices clockwise in that order, their terminals outside and the links inside. `groups` is
 * NULL, or gives each vertex its group, whose vertices must follow each other. */
void lb_layout_circle(lb_drawing *drawing, const lb_backbone *backbone, const uint32_t *order,
                      const uint32_t *groups);

/* For any backbone: distances in the picture follow those in the graph. A graph that is too tangled
 * for that goes on a circle. */
void lb_layout_stress(lb_drawing *drawing, const lb_backbone *backbone);
