/* The solver's field in a file that does not depend on the split. docs/workloads.md has the format.
 * Every call is collective, and ends the job with status 2 if the file cannot be used. */
#pragma once

#include "workloads/shared/block.h"

/* Fills the field's inner points, ghosts included, and gives the iteration that the file was saved
 * at. Each rank reads its own part, so loading puts no field data on the network. The blocks of
 * the ranks must cover the grid once; a rank with a NULL field reads nothing. */
int64_t lb_checkpoint_load(const char *path, const lb_block *block, float *field);

/* Finds out before a long run whether lb_checkpoint_save could write there. */
void lb_checkpoint_probe(const char *path);

/* Rank 0 gathers the field and replaces the file atomically. Records the job's check "gather", and
 * writes nothing if that fails. */
void lb_checkpoint_save(const char *path, const lb_block *block, const float *field,
                        int64_t iteration);
