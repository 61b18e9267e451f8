/* How long a switch daemon keeps a port's link idle. The daemon fills one meter for each port, in
 * memory that it shares with init. No I/O; docs/fidelity.md gives the reasoning. Times are real. */
#pragma once

#include <stdatomic.h>
#include <stddef.h>

#include "common/clock.h"

/* The daemon's descriptor of that memory, an lb_switch_memory. */
#define LB_METERS_FD 3

typedef struct {
    _Atomic long long rate;    /* bytes a second into the port, or 0 for unlimited; init sets it */
    _Atomic lb_time link_free; /* when the link will have sent what has come so far */
    _Atomic lb_time held;      /* until when the daemon has been late with data */
    _Atomic lb_time lost;      /* before link_free */
} lb_meter;

typedef struct {
    _Atomic lb_time turn; /* A busy daemon may gather packets for this long; init sets it. */
    lb_meter ports[];     /* by number */
} lb_switch_memory;

/* For each packet, in order. */
void lb_meter_count(lb_meter *meter, size_t bytes, size_t longest_frame, lb_time arrived,
                    lb_time taken);

/* Time for which the link has stood idle while the daemon was late with its packets. */
lb_time lb_meter_lost(const lb_meter *meter);
