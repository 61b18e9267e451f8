/* Locks, at their homes, and barriers, at rank 0. No I/O. */
#pragma once

#include <stddef.h>

#include "common/error.h"
#include "runtime/dsm/protocol.h"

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
    uint32_t arrived, first;
    uint64_t digest; /* of the call that the first to arrive is in */
} lb_meeting;

/* Fails if the program has misused a lock or a collective call. */
bool lb_meeting_receive(lb_meeting *meeting, lb_dsm_message message, lb_error *error);
