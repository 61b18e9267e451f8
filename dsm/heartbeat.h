/* Finds a rank that has gone silent. Each asks its successor for a sign of life now and then, and
 * all others while it waits for them. No I/O. */
#pragma once

#include "common/clock.h"
#include "dsm/protocol.h"

/* All else starts as 0. */
typedef struct {
    lb_dsm_outlet outlet;
    uint32_t rank, ranks;
    lb_time patience; /* 0 is for ever */
    lb_time due;
    uint8_t silent[LB_DSM_MAX_RANKS]; /* slices of the patience since an unanswered question */
} lb_life;

/* Call it at `due`, or more often. Returns a rank that has been silent too long, or -1. */
int lb_life_tend(lb_life *life, lb_time now, bool waits);

void lb_life_receive(lb_life *life, lb_dsm_message message);
