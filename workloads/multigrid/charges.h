/* The right-hand side that the NAS Parallel Benchmarks define for MG. Each point draws one number
 * of a fixed random sequence; the ten greatest draws get +1, and the ten least get -1. */
#pragma once

#include "workloads/shared/block.h"

/* Collective. Sets the block's charges in a field of zeros. */
void lb_charges_place(const lb_block *block, double *field);
