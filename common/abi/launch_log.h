/* The launch log: a file in which each mpirun of a cluster notes its beginning and its end. The
 * verdict reads it, since a shell's pipe or list can hide mpirun's exit status.
 * A line is the process id, the job log's label, the event's number and a text, divided by tabs. */
#pragma once

#include <stdbool.h>

/* Inside a cluster, the log's path. The file exists, and the cluster's user may write to it. */
#define LB_LAUNCH_LOG_VARIABLE "LAMBDABED_LAUNCH_LOG"

typedef enum {
    LB_LAUNCH_BEGAN,
    LB_LAUNCH_REFUSED, /* The text says why. */
    LB_LAUNCH_ENDED,   /* The text is the exit status. It may come twice, or with no beginning. */
    LB_LAUNCH_CONTROL_PACKETS, /* The text counts its own packets between hosts. */
} lb_launch_event;

/* These need the C library alone, so that a preloaded library can have them. The text is one
 * line. */
void lb_launch_log_append(const char *path, lb_launch_event event, const char *text);
void lb_launch_log_number(const char *path, lb_launch_event event, long long number);
