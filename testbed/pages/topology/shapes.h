/* Recognises the shapes of backbones, from their links alone. */
#pragma once

#include "testbed/pages/topology/backbone.h"

#define LB_MAX_DIMENSIONS 14 /* 2 to this power exceeds the limit of nodes */

typedef struct {
    uint32_t size;
    bool wraps;
    uint32_t *coordinates; /* by vertex */
} lb_dimension;

/* A Cartesian product of lines and rings: a line, ring, mesh, torus or hypercube. */
typedef struct {
    lb_dimension dimensions[LB_MAX_DIMENSIONS]; /* the longest first */
    size_t count;
} lb_grid_shape;

bool lb_grid_find(const lb_backbone *backbone, lb_grid_shape *grid);
void lb_grid_free(lb_grid_shape *grid);

/* The groups of a dragonfly, every two of which have a link between them. It gives each vertex the
 * first vertex of its group, or returns NULL. The caller frees them. */
uint32_t *lb_dragonfly_find(const lb_backbone *backbone);
