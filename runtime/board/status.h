/* What a board tells init, for the verdict, in memory that the two share. Times are real. */
#pragma once

#include <stdatomic.h>

#include "common/clock.h"

/* The board's descriptors: its listening socket, and that memory. */
#define LB_BOARD_LISTENER_FD 3
#define LB_BOARD_STATUS_FD 4

typedef struct {
    _Atomic lb_time late; /* for which its host's programs have waited beyond the model's time */
    _Atomic lb_time busy; /* for which the model has had their writes on the way */
} lb_board_status;
