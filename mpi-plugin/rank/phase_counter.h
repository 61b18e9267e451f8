/* Counts one rank's messages, and finds their phases. No I/O, and no lock.
 *
 * A step is what a rank sends between two waits. Steps whose large messages go to the same ranks
 * are one phase, numbered from 1 as they first appear. Phase 0 has small messages and rare steps,
 * which would otherwise shift the numbers of the few ranks that take them. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define LB_PHASE_COUNTER_PHASES 63 /* further ones are folded onto these */
#define LB_PHASE_COUNTER_STEP 1024 /* distinct rows in a step; a longer step is cut */

typedef struct {
    uint32_t phase, to;
    uint64_t size, count;
} lb_phase_counter_row;

/* Starts as {.threshold = N}. */
typedef struct {
    uint64_t threshold;
    void *rows; /* a search tree */
    lb_phase_counter_row step[LB_PHASE_COUNTER_STEP];
    size_t step_count;
    uint64_t signatures[LB_PHASE_COUNTER_PHASES];
    uint64_t steps[LB_PHASE_COUNTER_PHASES];
    size_t phase_count;
} lb_phase_counter;

void lb_phase_counter_send(lb_phase_counter *counter, uint32_t to, uint64_t size);
void lb_phase_counter_wait(lb_phase_counter *counter);

/* Empties the counter into rows of src,dst,size,count,phase, which the caller frees. */
char *lb_phase_counter_finish(lb_phase_counter *counter, uint32_t rank);
