/* The file in which the timekeeper notes each link that goes down or comes up, at that very
 * instant. The controller follows it, and a restarted one reads it from the start. Switches could
 * not tell it as much: a link between hosts has none, and a port's state has no time. */
#pragma once

#include <stdint.h>

#include "common/clock.h"
#include "common/error.h"

/* The file is an array of these, in order of time. */
typedef struct {
    lb_time at; /* emulated */
    uint32_t link;
    uint32_t down;
} lb_link_log_entry;

/* For reading and appending. Whoever comes first makes the file. -1 on failure. */
int lb_link_log_open(const char *path, lb_error *error);

bool lb_link_log_append(int log, lb_link_log_entry entry);

/* False if there is no such entry yet. */
bool lb_link_log_read(int log, size_t index, lb_link_log_entry *entry);
