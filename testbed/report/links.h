/* What has crossed each link, as a report lists it. The daemons count from the cluster's start, so
 * the traffic of one run is the difference of two readings. No I/O. */
#pragma once

#include "common/record.h"

typedef struct {
    char *from, *to;
    int64_t bytes, packets, drops, emulator_drops;
} lb_reported_direction;

typedef struct {
    char *name, *kind;
    int64_t bytes;                     /* in both directions together */
    lb_reported_direction *directions; /* the upward one first */
    size_t direction_count;
} lb_reported_link;

extern const lb_record_type lb_reported_link_type;

/* The topology's links in its order, and then those of the management network. */
typedef struct {
    lb_reported_link *items;
    size_t count;
} lb_reported_links;

/* From a JSON array. On failure the list is {0}. */
bool lb_reported_links_decode(const json_t *array, lb_reported_links *links, lb_error *error);
lb_reported_links lb_reported_links_copy(const lb_reported_links *links);
void lb_reported_links_clear(lb_reported_links *links);

/* Leaves in `links` what has been counted since `earlier`. Fails if a counter has gone back. */
bool lb_reported_links_subtract(lb_reported_links *links, const lb_reported_links *earlier,
                                lb_error *error);

/* The bytes on all links of a kind. */
int64_t lb_reported_links_bytes(const lb_reported_links *links, const char *kind);
