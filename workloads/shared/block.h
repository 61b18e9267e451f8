/* Cartesian decomposition of a 3-D grid. Knows no MPI.
 *
 * The last axis varies fastest, in memory and in rank numbers. A field is an array over a block's
 * points and one layer of ghosts: along an axis, local index 0 and count + 1 are the ghosts. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    LB_NO_RANK = -1
};

typedef struct {
    int points[3];
    int split[3]; /* ranks along each axis; may exceed the points, and then some ranks own none */
    bool periodic;
    size_t word; /* bytes of a value: 4 or 8 */
} lb_grid;

typedef struct {
    lb_grid grid;
    int place[3];        /* the rank's coordinates */
    int start[3];        /* the grid index, from 0, of local index 1 */
    int count[3];        /* points owned */
    int neighbour[3][2]; /* owners of the ghosts below and above; LB_NO_RANK past a fixed edge */
} lb_block;

/* Local indices; `to` is excluded. */
typedef struct {
    int from[3], to[3];
} lb_box;

/* The split over `ranks` that cuts the least area and leaves no rank empty, if there is one. */
bool lb_grid_balance(lb_grid *grid, int ranks);

lb_block lb_block_of(const lb_grid *grid, int rank);

/* All of the grid as one block. */
lb_block lb_block_whole(const lb_grid *grid);

bool lb_block_is_empty(const lb_block *block);
size_t lb_block_values(const lb_block *block); /* in a field, ghosts included */
lb_box lb_block_owned(const lb_block *block);

/* The owned points and, from `first_axis` on, the ghosts that are not a fixed boundary. */
lb_box lb_block_with_ghosts(const lb_block *block, int first_axis);

static inline size_t lb_block_index(const lb_block *block, int i, int j, int k)
{
    return ((size_t)i * (block->count[1] + 2) + j) * (block->count[2] + 2) + k;
}

size_t lb_box_values(const lb_box *box);

/* Copy between a box of a field and a dense buffer. */
void lb_block_pack(const lb_block *block, const lb_box *box, const void *field, void *buffer);
void lb_block_unpack(const lb_block *block, const lb_box *box, void *field, const void *buffer);

/* A sum of hashes of each owned value and its place in the grid. Added up over all blocks modulo
 * 2^64, it does not depend on the split. */
uint64_t lb_block_checksum(const lb_block *block, const void *field);

/* Hashes of the values that other blocks should hold as ghosts, less hashes of this block's ghosts,
 * edges and corners included. Adds up to 0 over all blocks when every ghost is right. */
uint64_t lb_block_ghost_balance(const lb_block *block, const void *field, uint64_t salt);
