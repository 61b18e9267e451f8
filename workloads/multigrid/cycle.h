/* The V-cycle over a hierarchy of periodic grids. Making one and cycling are collective. */
#pragma once

#include "workloads/multigrid/operators.h"
#include "workloads/shared/halo.h"

enum {
    LB_MAX_LEVELS = 12
};

typedef struct {
    lb_block block;
    double *solution, *residual; /* NULL when only exchanging */
} lb_level;

typedef struct {
    lb_level level[LB_MAX_LEVELS]; /* from the finest down to 2x2x2 */
    int levels;
    double *charges; /* NULL when only exchanging */
    lb_stencil smoother;
    lb_halo *halo;
} lb_hierarchy;

/* Memory that the fields of a hierarchy take. */
double lb_hierarchy_bytes(const lb_block *finest);

/* The finest block must be at least two points thick. Without a smoother there are no fields, and
 * cycles only exchange messages. Starts from a solution of zero, with its residual exchanged. */
lb_hierarchy lb_hierarchy_new(const lb_block *finest, const lb_stencil *smoother, lb_meter *meter);

/* Improves the finest solution by one V-cycle, and brings its residual up to date. */
void lb_hierarchy_cycle(lb_hierarchy *grids);

void lb_hierarchy_free(lb_hierarchy *grids);
