/* One GDB for all ranks, in non-stop mode. It reads each file's symbols once, which is most of the
 * cost of attaching. */
#pragma once

#include <sys/types.h>

#include "common/error.h"
#include "runtime/debugger/lines.h"
#include "runtime/debugger/mi.h"

typedef struct {
    pid_t pid;
    lb_lines output; /* on a socket, which takes the commands too */
    bool frozen;
    char *console; /* what the last command has printed */
    int signals;   /* while this is readable, a command that takes long is interrupted */
    void *context;
    void (*notice)(void *context, const json_t *record); /* must not call GDB */
} lb_gdb;

/* The last three members are the caller's to fill. GDB keeps `lifeline` open while it lives. */
bool lb_gdb_start(lb_gdb *gdb, int lifeline, lb_error *error);

/* Lets go of all processes, and waits until it has ended. */
void lb_gdb_end(lb_gdb *gdb);

/* Returns the results, or NULL with GDB's complaint. `text`, unless NULL, is the last argument. */
json_t *lb_gdb_call(lb_gdb *gdb, lb_error *error, const char *text, const char *format, ...)
    LB_PRINTF(4, 5);

/* Releases the results, and says whether there were any. */
bool lb_gdb_done(json_t *results);

/* When its output is readable. Fails if it has died. */
bool lb_gdb_listen(lb_gdb *gdb, lb_error *error);

/* While GDB itself is stopped, a thread that gets a signal stays where it is. So ranks can be
 * taken off the hosts in the middle of a step, which goes on afterwards. A call thaws it. */
void lb_gdb_freeze(lb_gdb *gdb);
void lb_gdb_freeze_process(pid_t process);
void lb_gdb_thaw(lb_gdb *gdb);
