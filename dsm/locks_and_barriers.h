/* The serving side of locks and barriers. A lock is served by the home of its address, in order of
 * request, and all barriers by rank 0. Nobody spins, and this does no I/O.
 *
 * A rank arrives at a barrier with a digest of its collective call, so that unequal calls are
 * found. The digest's lowest bit says that the rank's part of the call has failed. All ranks then
 * proceed with an outcome: 0, or 1 more than the number of a rank that has failed. */
#pragma once

#include <stddef.h>

#include "common/error.h"
#include "dsm/protocol.h"

typedef struct {
    uint64_t lock;
    uint32_t rank;
} lb_lock_request;

/* The caller sets `sender` and `ranks`, and the rest start as 0. */
typedef struct {
    lb_dsm_sender sender;
    uint32_t ranks;
    lb_lock_request *requests; /* in order; the first for a lock holds it */
    size_t request_count;
    uint32_t arrived, first, outcome;
    uint64_t digest; /* of the call that the first to arrive is in */
} lb_synchronizer;

/* Fails if the program is in different collective calls. */
bool lb_synchronizer_receive(lb_synchronizer *synchronizer, lb_dsm_message message,
                             lb_error *error);
