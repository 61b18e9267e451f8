/* Reads a thread's Python frames from the memory of CPython 3.11 or 3.13. It needs no debugging
 * symbols and runs no code in the rank. The memory may be corrupt, so every list and size has a
 * limit. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define LB_PYTHON_EVALUATOR "_PyEval_EvalFrameDefault"

typedef struct {
    pid_t process;
    uint64_t runtime, version; /* the addresses of _PyRuntime and Py_Version */
} lb_python;

typedef struct {
    char *function, *file;
    long line;
    bool is_entry; /* It is the outermost of those that one call of the evaluator runs. */
} lb_python_frame;

/* Fills at most `room` frames, innermost first, and returns their number. That is 0 for another
 * version of Python. The caller frees their texts. */
size_t lb_python_frames(lb_python python, pid_t thread, lb_python_frame *frames, size_t room);

/* The line of the instruction with this index, by a code object's location table. */
long lb_python_line(const uint8_t *table, size_t size, long first_line, long instruction);
