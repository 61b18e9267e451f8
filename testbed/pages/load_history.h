/* The load of each link's directions over time, as the dashboard has sampled it. No I/O.
 *
 * Its memory is bounded. Once it has LB_HISTORY_INTERVALS intervals, each new one makes two
 * neighbours in the older half merge: those that stand for the fewest samples. A merged interval
 * keeps the average and the peak of its samples. */
#pragma once

#include "testbed/report/links.h"

#define LB_HISTORY_INTERVALS 256

typedef struct {
    float average, peak;
} lb_sampled_load;

typedef struct {
    double from, to; /* emulated seconds */
    size_t samples;
    lb_sampled_load *loads; /* by direction */
} lb_load_interval;

/* It starts as {0}. */
typedef struct {
    lb_load_interval intervals[LB_HISTORY_INTERVALS];
    size_t count, direction_count;
} lb_load_history;

/* Adds the traffic of an interval that follows the last. `rates` has both directions' of the first
 * `count` links, which are the ones that are kept, and are the same each time. */
void lb_load_history_add(lb_load_history *history, double from, double to,
                         const lb_reported_link *links, const uint64_t *rates, size_t count);

/* {"from", "links"}. The links are those of testbed/report/timeline.h, but a span's last column is
 * its peak load. The argument gives their names. */
json_t *lb_load_history_encode(const lb_load_history *history, const lb_reported_link *links);

void lb_load_history_clear(lb_load_history *history);
