/* Tracks which message or requests each thread waits for inside MPI, so that the scheduler can
 * explain a deadlock. It wraps the PML and the request functions, and so works with any BTL. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>

/* From now on, each operation and each fragment that arrives adds to the count. */
void lb_wait_tracker_begin(_Atomic uint64_t *activity);

/* Stops counting operations. Fragments count for as long as any arrive. */
void lb_wait_tracker_end(void);

/* Adds " for a message from rank 1 (tag 7)", or nothing if it is not known. Ranks are those of
 * MPI_COMM_WORLD. */
void lb_wait_tracker_print(FILE *out);

/* Adds a line, after a line break, for each kind of message that has arrived and that no receive
 * has matched. Those that a receive of this thread has nearly matched come first. */
void lb_wait_tracker_print_unmatched(FILE *out);
