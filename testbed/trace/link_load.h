/* The load of every link over time, in bounded memory. Whenever there are too many spans, those
 * that begin in one interval are joined, and the interval doubles. No I/O. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/clock.h"

/* The link is idle between its spans. */
typedef struct {
    lb_time begin, end, busy;
    uint64_t queue; /* the most bytes that waited */
} lb_busy_span;

typedef struct {
    lb_busy_span *spans;
    size_t count;
} lb_link_load;

typedef struct {
    lb_link_load *by_directed_link;
    size_t directed_link_count;
    size_t span_count, max_spans;
    lb_time interval; /* 0 while no spans have been joined */
} lb_link_loads;

lb_link_loads lb_link_loads_new(size_t directed_link_count, size_t max_spans);
void lb_link_loads_clear(lb_link_loads *loads);

/* A link's spans come in order. Times are not negative. */
void lb_link_loads_add(lb_link_loads *loads, uint32_t directed_link, lb_busy_span span);

/* Whether the link is idle after that span, for more than the rounding of a nanosecond. */
bool lb_link_load_pauses_after(const lb_link_load *load, size_t span);

/* From 0 to 1000. */
unsigned lb_busy_span_thousandths(const lb_busy_span *span);
