/* Whether a program can be put on the clock, told from its file before it is started. */
#pragma once

#include <stdbool.h>

typedef enum {
    LB_PROGRAM_PRELOADS, /* or it cannot be read, and its exec will tell why */
    LB_PROGRAM_STATIC,
    LB_PROGRAM_FOREIGN, /* for another processor, such as a 32-bit one */
    LB_PROGRAM_GO,      /* whose threads have no room for a signal handler on their stacks */
    LB_PROGRAM_PRIVILEGED,
    /* A ping whose file gives it a capability. It needs none in a cluster, and started through the
     * loader it gets none, so that it preloads. */
    LB_PROGRAM_PING,
} lb_program_kind;

#define LB_LOADER "/lib64/ld-linux-x86-64.so.2"

/* A script is of its interpreter's kind. */
lb_program_kind lb_program_kind_of(const char *path);

/* What completes "PROGRAM ..." in the verdict; NULL if the kind can be put on the clock. */
const char *lb_program_escape(lb_program_kind kind);
