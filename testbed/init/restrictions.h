/* Systems forbid namespaces in many ways, and the kernel answers most of them with the same error.
 * This finds the one that is in force, and names its cure. */
#pragma once

#include "common/error.h"

typedef enum {
    LB_STEP_CREATE,   /* making a namespace */
    LB_STEP_MAP_ROOT, /* staying root in a user namespace */
    LB_STEP_USE,      /* using the capabilities that it gives */
    LB_STEP_REVEAL,   /* mounting a /proc or a /sys of its own */
} lb_isolation_step;

/* Fails with "cannot WHAT: ERRNO'S TEXT; CURE", or without a cure if errno suggests none. */
bool lb_restricted(lb_isolation_step step, bool rootless, const char *what, lb_error *error);
