/* Says now and then how far a long start is, and how far a command is while its cluster runs slower
 * than real time. */
#pragma once

#include "common/clock.h"
#include "testbed/cluster/network_status.h"

/* Starts as {0}, with its first field. */
typedef struct {
    const char *cluster; /* NULL to say nothing */
    lb_time began, emulated_began, due;
} lb_progress_line;

/* Returns when to call it again. */
lb_time lb_progress_line_update(lb_progress_line *line);

typedef struct {
    lb_time began, due;
} lb_start_progress;

lb_start_progress lb_start_progress_begin(lb_time now);

/* Whether to say something now. If so, it moves `due` on. */
bool lb_start_progress_is_due(lb_start_progress *progress, lb_time now);

typedef struct {
    char text[80];
} lb_step;

/* From the Mininet driver's last line of progress, and the controller's last status. */
lb_step lb_start_step(const char *of_driver, const lb_network_status *status);
