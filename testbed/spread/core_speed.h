/* Measures how fast a machine's cores are, so that computation costs the same emulated time on each
 * machine of a run. The yardstick is a fixed mix of a stencil, table look-ups and a stream through
 * memory, timed by the CPU time that programs are charged by too. */
#pragma once

#include "common/clock.h"

/* Of several timings. */
typedef struct {
    lb_time fastest, upper_quartile;
} lb_core_timing;

/* It takes about a fifth of a second. */
lb_core_timing lb_core_time(void);

/* How many times as fast as the lead's a core is. A difference within either machine's own scatter,
 * or of less than 5%, counts as none, so that noise does not set equal machines apart. */
double lb_core_speed(lb_core_timing own, lb_core_timing lead);
