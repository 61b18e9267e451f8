/* The multigrid's arithmetic on one block, as the NAS Parallel Benchmarks define it for MG.
 * Knows no MPI. Every value is computed in the same order whatever the split.
 * Coarse point n lies on fine point 2n + 1. */
#pragma once

#include "workloads/shared/block.h"

/* Weights of a point, and of its 6 face, 12 edge and 8 corner neighbours. */
typedef struct {
    double weight[4];
} lb_stencil;

/* out = base + stencil applied to in, on the owned points. `out` may be `base`. */
void lb_operator_apply(const lb_block *block, const lb_stencil *stencil, const double *in,
                       const double *base, double *out);

/* Sets the coarse block's owned points to weighted sums of the fine field. */
void lb_operator_restrict(const lb_block *fine, const double *in, const lb_block *coarse,
                          double *out);

/* Adds the trilinear interpolation of the coarse field to the fine one, ghosts included. */
void lb_operator_prolong(const lb_block *coarse, const double *in, const lb_block *fine,
                         double *out);

double lb_operator_sum_of_squares(const lb_block *block, const double *field);
