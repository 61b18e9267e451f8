/* Splits what comes from a polled descriptor into lines: GDB's output, or the user's input. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define LB_LINES_MAX_LENGTH (16 * 1024 * 1024) /* a longer one comes in pieces */

/* Starts as {.fd = fd}. */
typedef struct {
    int fd;
    bool ended;
    char *text;
    size_t size;
} lb_lines;

/* Reads once. */
void lb_lines_fill(lb_lines *lines);

/* The next line without its ending, for the caller to free; or NULL if none has come whole. */
char *lb_lines_take(lb_lines *lines);
