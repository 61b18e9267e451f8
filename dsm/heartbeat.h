/* Finds a rank that has gone silent, so that the job ends instead of hanging. Each rank pings its
 * successor periodically, and all other ranks while it is waiting for any. It does no I/O. */
#pragma once

#include "common/clock.h"
#include "dsm/protocol.h"

/* The caller sets the members up to `timeout`, and the rest start as 0. */
typedef struct {
    lb_dsm_sender sender;
    uint32_t rank, ranks;
    lb_time timeout; /* 0 is for ever */
    lb_time due;
    uint8_t silent[LB_DSM_MAX_RANKS]; /* periods since an unanswered ping */
} lb_heartbeat;

/* Call it at `due`, or more often. Returns a rank that has been silent too long, or -1. */
int lb_heartbeat_step(lb_heartbeat *heartbeat, lb_time now, bool waits);

void lb_heartbeat_receive(lb_heartbeat *heartbeat, lb_dsm_message message);
