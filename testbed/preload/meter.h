/* How long the link at a switch's port stands idle through the machine's fault. The daemon fills
 * one meter for each port, in memory that it shares with init. No I/O; docs/fidelity.md gives the
 * reasoning. Times are real. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

#include "common/clock.h"

/* The daemon's descriptor of that memory, an lb_switch_memory. */
#define LB_METERS_FD 3

typedef struct {
    /* Init sets these. */
    _Atomic long long rate; /* bytes a second, or 0 for unlimited */
    _Atomic lb_time burst;  /* of the link's shapers */
    _Atomic bool from_host; /* with no jitter or loss to leave gaps */

    _Atomic lb_time link_free;  /* when the link will have brought what has come so far */
    _Atomic lb_time held;       /* until when the daemon has been late with data */
    _Atomic lb_time switch_lag; /* before link_free */
    _Atomic lb_time host_lag;   /* of its shaper, in the middle of bundles of frames */
    bool in_bundle;
    uint32_t bundle_stamp;

    _Atomic lb_time own_lag; /* of the port's shaper */
    lb_time due;             /* when that should have sent all; 0 once it is known to have */
    long long due_rate;
} lb_meter;

typedef struct {
    _Atomic lb_time turn; /* A busy daemon may gather packets for this long; init sets it. */
    lb_meter ports[];     /* by number */
} lb_switch_memory;

typedef struct {
    const uint8_t *bytes;
    size_t size, longest;
    lb_time arrived, taken;
} lb_metered_frame;

/* For each frame, in order. */
void lb_meter_count(lb_meter *meter, const lb_metered_frame *frame);

/* Time for which the link has stood idle while the daemon was late with its packets. */
lb_time lb_meter_switch_lag(const lb_meter *meter);

/* The port's shaper has taken so many bytes. */
void lb_meter_offer(lb_meter *meter, size_t bytes, lb_time now);

/* Whether the shaper should be empty by now. If so, look, and tell lb_meter_saw. */
bool lb_meter_is_due(const lb_meter *meter, lb_time now);
void lb_meter_saw(lb_meter *meter, bool empty, lb_time now);
