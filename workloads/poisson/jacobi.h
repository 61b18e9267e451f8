/* Damped Jacobi iteration on one block, for the problem of the Himeno benchmark. Knows no MPI.
 * The block's grid holds the inner points only: the fixed boundary lies in the outermost ghosts. */
#pragma once

#include "workloads/shared/block.h"

enum {
    LB_JACOBI_FLOPS = 34 /* a point */
};

/* Each is a field, as a general curvilinear mesh would need, and is read at every point. */
typedef enum {
    LB_AHEAD_I,
    LB_AHEAD_J,
    LB_AHEAD_K,
    LB_CROSS_IJ,
    LB_CROSS_JK,
    LB_CROSS_IK,
    LB_BEHIND_I,
    LB_BEHIND_J,
    LB_BEHIND_K,
    LB_SOURCE,
    LB_INVERSE_DIAGONAL,
    LB_MASK,
    LB_COEFFICIENTS
} lb_coefficient;

typedef struct {
    lb_block block;
    float *coefficient[LB_COEFFICIENTS];
    float *pressure, *previous;
} lb_jacobi;

size_t lb_jacobi_bytes(const lb_block *block);

/* Sets up the benchmark's problem in lb_jacobi_bytes of memory, which stays the caller's. */
lb_jacobi lb_jacobi_init(const lb_block *block, float *memory);

/* The initial field, boundary and ghosts included. */
void lb_jacobi_initial_field(const lb_block *block, float *field);

/* One iteration: `pressure` becomes `previous`, and the new `pressure` has stale ghosts.
 * Gives the block's part of the residual, the sum of the squared corrections. */
double lb_jacobi_step(lb_jacobi *jacobi);

/* The same iteration, to the bit, for the benchmark's coefficients only. It shares no code with
 * lb_jacobi_step, so that one checks the other. Leaves the ghosts of `to` alone. */
double lb_jacobi_plain_step(const lb_block *block, const float *from, float *to);
