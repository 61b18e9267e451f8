/* Locks, at their homes, and barriers, at rank 0. No I/O.
 *
 * A rank arrives with a digest of its call, whose lowest bit says that its part has failed. All
 * proceed with 0, or with 1 more than such a rank. */
#pragma once

#include <stddef.h>

#include "common/error.h"
#include "dsm/protocol.h"

typedef struct {
    uint64_t lock;
    uint32_t rank;
} lb_claim_of_lock;

/* All else starts as 0. */
typedef struct {
    lb_dsm_outlet outlet;
    uint32_t ranks;
    lb_claim_of_lock *claims; /* in order; the first for a lock holds it */
    size_t claim_count;
    uint32_t arrived, first, outcome;
    uint64_t digest; /* of the call that the first to arrive is in */
} lb_meeting;

/* Fails if the program is in different collective calls. */
bool lb_meeting_receive(lb_meeting *meeting, lb_dsm_message message, lb_error *error);
