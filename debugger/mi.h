/* Parses the output of GDB's machine interface (GDB/MI), and quotes its input. It does no I/O.
 *
 * All of MI's values are strings. Which of them a line has depends on its kind and on the debugging
 * information, so a member is NULL where GDB has left it out, unless it is marked as required. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define LB_MI_MAX_DEPTH 32

typedef struct {
    char *address;
    char *file, *line;
} lb_mi_location;

typedef struct {
    char *level, *function; /* required */
    lb_mi_location at;
    char *path;     /* the file's full name */
    char *library;  /* where there are no source lines */
    bool is_python; /* It is not GDB's, but has been made by debugger/python_stack.h. */
} lb_mi_frame;

typedef struct {
    char *number;  /* required */
    char *pending; /* set if nothing that is loaded has the place */
    char *condition;
    lb_mi_location at;         /* if it has only one */
    lb_mi_location *locations; /* if it has several */
    size_t location_count;
} lb_mi_breakpoint;

typedef struct {
    char *target_id; /* required; such as "Thread 0x7f5e (LWP 41)" */
} lb_mi_thread;

typedef struct {
    char *before, *after;
} lb_mi_change;

/* One line, with the results that the debugger uses. */
typedef struct {
    char *kind; /* required; "^done", "*stopped", "=thread-created", "~", and so on */
    char *text; /* of a stream */

    /* Of a command's result. */
    char *message, *value;
    lb_mi_breakpoint *breakpoint;
    lb_mi_frame *frames;
    size_t frame_count;
    lb_mi_thread *threads;
    size_t thread_count;

    /* Of an asynchronous record. */
    char *id, *thread_id, *group_id;
    char *signal_name, *breakpoint_number, *exit_code;
    lb_mi_breakpoint *watchpoint; /* that has been triggered */
    lb_mi_change *change;         /* of its value */
    char *ended_watchpoint;       /* the number of one whose variable has gone out of scope */
} lb_mi_record;

/* Returns NULL for the prompt, and for any line that is not MI. A command's result that lacks a
 * required member becomes an "^error". */
lb_mi_record *lb_mi_parse(const char *line);
void lb_mi_free(lb_mi_record *record); /* takes NULL */

/* In quotes, as one argument of a command. The caller frees it. */
char *lb_mi_quote(const char *text);

/* 0 for NULL, and for a word such as "all". GDB counts threads and breakpoints from 1. */
long lb_mi_number(const char *text);
