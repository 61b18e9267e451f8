/* Carries out a plan for a collective that only moves data: a broadcast, an allgather or an
 * all-to-all. Its messages are packed bytes, since each rank may describe the data by another
 * datatype. */
#pragma once

#include "mpi-plugin/coll/steps.h"

/* Blocks of the program's, end to end, each of `count` elements. */
typedef struct {
    const void *start;
    size_t blocks, count;
    ompi_datatype_t *type;
} lb_coll_blocks;

/* A broadcast has one block: as input at its root, and as output elsewhere. The input may be a part
 * of the output. Returns Open MPI's status. */
int lb_coll_move(lb_coll_run *run, lb_coll_blocks input, lb_coll_blocks output);

char *lb_coll_block(lb_coll_blocks blocks, size_t index);
