/* A GDB in non-stop mode, through its machine interface. */
#pragma once

#include <sys/types.h>

#include "common/error.h"
#include "debugger/lines.h"
#include "debugger/mi.h"

typedef struct lb_gdb {
    pid_t pid;       /* 0 if it has not been started */
    lb_lines output; /* on a socket, which takes the commands too */
    char *console;   /* what the last command has printed */
    int signals;     /* while this is readable, a command that takes long is interrupted */
    void *context;
    void (*notice)(void *context, const struct lb_gdb *from,
                   const json_t *record); /* must not call GDB */
} lb_gdb;

/* The last three members are the caller's to fill. GDB keeps `lifeline` open while it lives. It
 * goes on to attach to the process, unless that is 0, and this does not wait for it. */
bool lb_gdb_start(lb_gdb *gdb, int lifeline, pid_t process, lb_error *error);

/* Waits for the outcome of that. */
bool lb_gdb_await_start(lb_gdb *gdb, lb_error *error);

/* Lets go of all processes, and waits until it has ended. */
void lb_gdb_end(lb_gdb *gdb);

/* Returns the results, or NULL with GDB's complaint. `text`, unless NULL, is the last argument. */
json_t *lb_gdb_call(lb_gdb *gdb, lb_error *error, const char *text, const char *format, ...)
    LB_PRINTF(4, 5);

/* Releases the results, and says whether there were any. */
bool lb_gdb_done(json_t *results);

/* When its output is readable. Fails if it has died. */
bool lb_gdb_listen(lb_gdb *gdb, lb_error *error);
