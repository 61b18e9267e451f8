/* A thread's stack as the user should see it. GDB's list of frames loses those of the clock library
 * and of our own signal handlers, and the frames inside MPI are marked off. It gains Python's
 * frames. */
#pragma once

#include "debugger/state.h"

#define LB_STACK_MAX_FRAMES 200

typedef struct {
    lb_mi_record *reply;                                /* owns the frames */
    const lb_mi_frame *frames[LB_STACK_MAX_FRAMES + 1]; /* innermost first, and then NULL */
    size_t count;
    bool is_cut;     /* There are more. */
    size_t shown;    /* the first that is not inside MPI */
    size_t own;      /* the first from there that has source lines, or `count` */
    size_t selected; /* `own`, or the one to which `up` has gone */
    bool is_at_mpi_error;
    lb_mi_frame *python; /* owns Python's frames */
    size_t python_count;
} lb_stack;

lb_stack lb_stack_of(lb_debugger *session, size_t rank, long thread);

/* The same, but with the frames of Python's interpreter. */
lb_stack lb_whole_stack_of(lb_debugger *session, size_t rank, long thread);

void lb_stack_clear(lb_stack *stack);

/* The next frame outside this one that has source lines, or `count`. */
size_t lb_stack_caller(const lb_stack *stack, size_t frame);

/* GDB's number for a frame, or 0 for NULL. */
long lb_frame_level(const lb_mi_frame *frame);

/* Whether it has source lines, and is not in one of lambdabed's libraries. */
bool lb_frame_has_lines(const lb_mi_frame *frame);

/* The name by which a program calls its function, such as MPI_Recv for PMPI_Recv. */
const char *lb_frame_function(const lb_mi_frame *frame);

/* Calls "COMMAND --thread T --frame F WORDS TEXT" as lb_gdb_call does, in the first frame from the
 * selected one outwards that knows the text's names. */
lb_mi_record *lb_call_in_scope(lb_debugger *session, size_t rank, const char *command,
                               const char *words, const char *text, lb_error *error);
