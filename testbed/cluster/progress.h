/* Says now and then how far a command is, while its cluster runs slower than real time. */
#pragma once

#include "common/clock.h"

/* Starts as {0}, with its first field. */
typedef struct {
    const char *cluster; /* NULL to say nothing */
    lb_time began, emulated_began, due;
} lb_progress_line;

/* Returns when to call it again. */
lb_time lb_progress_line_update(lb_progress_line *line);
