/* Notices ranks on the head node that no part of ours has seen, as under another MPI's launcher.
 * Ranks on one node meet in shared memory, and the head node has its own /dev/shm. A rank that is
 * alone makes no segment, and so may run there. */
#pragma once

#include "common/error.h"

typedef struct {
    int changes; /* an inotify descriptor */
    long long segments;
} lb_head_watch;

bool lb_head_watch_start(lb_head_watch *watch, lb_error *error);

/* How many segments ranks have made so far. */
long long lb_head_watch_segments(lb_head_watch *watch);
