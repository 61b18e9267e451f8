/* Counts one rank's messages, and finds their phases. No I/O, and no lock.
 *
 * A step is what a rank sends between two waits. Steps whose large messages go to the same ranks
 * are one phase, numbered from 1 as they first appear. Phase 0 has small messages and rare steps,
 * which would otherwise shift the numbers of the few ranks that take them. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define LB_TALLY_PHASES 63 /* further ones are folded onto these */
#define LB_TALLY_STEP 1024 /* kinds of message; a longer step is cut */

typedef struct {
    uint32_t phase, to;
    uint64_t size, count;
} lb_tally_row;

/* Starts as {.threshold = N}. */
typedef struct {
    uint64_t threshold;
    void *rows; /* a search tree */
    lb_tally_row step[LB_TALLY_STEP];
    size_t step_count;
    uint64_t signatures[LB_TALLY_PHASES];
    uint64_t steps[LB_TALLY_PHASES];
    size_t phase_count;
} lb_tally;

void lb_tally_send(lb_tally *tally, uint32_t to, uint64_t size);
void lb_tally_wait(lb_tally *tally);

/* Empties the tally into rows of src,dst,size,count,phase, which the caller frees. */
char *lb_tally_finish(lb_tally *tally, uint32_t rank);
