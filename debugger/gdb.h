/* A GDB process in non-stop mode, driven through its machine interface. Commands are synchronous:
 * a call waits for its result, and passes the asynchronous records before it to a callback. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "common/error.h"
#include "debugger/lines.h"
#include "debugger/mi.h"

typedef struct lb_gdb lb_gdb;

struct lb_gdb {
    pid_t pid;       /* 0 if it has not been started */
    lb_lines output; /* on a socket, which takes the commands too */
    char *console;   /* what the last command has printed, or NULL */

    /* The caller fills these before the start. */
    int signals; /* While this is readable, a command that takes long is interrupted. */
    void *context;
    void (*on_event)(void *context, const lb_gdb *from, const lb_mi_record *record);
};

/* GDB keeps the descriptor `lifeline` open while it lives. It goes on to attach to the process,
 * unless that is 0. The first function does not wait for that, and the second does. */
bool lb_gdb_start(lb_gdb *gdb, int lifeline, pid_t process, lb_error *error);
bool lb_gdb_await_start(lb_gdb *gdb, lb_error *error);

/* Has GDB detach from all processes, and waits until it has ended. */
void lb_gdb_end(lb_gdb *gdb);

/* Returns the result, or NULL with GDB's message as the error. `text`, unless it is NULL, is quoted
 * and becomes the last argument. It must not be called from `on_event`. */
lb_mi_record *lb_gdb_call(lb_gdb *gdb, lb_error *error, const char *text, const char *format, ...)
    LB_PRINTF(4, 5);

/* The address of a symbol in a thread's process, or 0. It needs no debugging information. */
uint64_t lb_gdb_address_of(lb_gdb *gdb, long thread, const char *symbol);

/* The kernel's number for one of GDB's threads, or 0. */
pid_t lb_gdb_kernel_id(lb_gdb *gdb, long thread);

/* Frees a result, and returns whether there was one. */
bool lb_gdb_done(lb_mi_record *result);

/* Call it when the output is readable between commands. Fails if GDB has died. */
bool lb_gdb_listen(lb_gdb *gdb, lb_error *error);
