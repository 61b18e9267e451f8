/* The memory that init shares with one delay line's process. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#include "common/clock.h"

typedef struct {
    /* Init writes these, */
    _Atomic lb_time delay, jitter;
    _Atomic double loss;
    uint32_t seed;
    /* and the line counts packets here. */
    _Atomic uint64_t lost, overrun;
    /* Of packets that end a message: the delay asked for, and how much longer they took. */
    _Atomic lb_time asked, late;
} lb_line_shared;
