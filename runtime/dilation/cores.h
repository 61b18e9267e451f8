/* A host's emulated cores, which all its threads share. Times are real. No I/O and no lock: a race
 * can only put two pieces of work on one core, and a thread that dies holds nothing. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

#include "common/clock.h"
#include "topologies/topology.h"

typedef struct {
    _Atomic lb_time free;       /* when all work booked so far is done */
    _Atomic lb_time brief_free; /* when the brief work is */
} lb_core;

/* Books work that could start at `ready`, and returns when it ends. Brief work waits only for other
 * brief work and delays the rest, as a thread that wakes preempts one that computes. */
lb_time lb_cores_book(lb_core *cores, size_t count, lb_time ready, lb_time work, bool brief);

/* Drops the work that is booked beyond now, whose threads have been stopped. */
void lb_cores_preempt(lb_core *cores, size_t count, lb_time now);
