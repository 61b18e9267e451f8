#include "debugger/stack.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/param.h>

#include "debugger/clock_code.h"

long lb_frame_level(const lb_mi_frame *frame)
{
    return frame ? lb_mi_number(frame->level) : 0;
}

static bool is_our_library(const lb_mi_frame *frame)
{
    return strncmp(frame->function, "lambdabed_", strlen("lambdabed_")) == 0;
}

bool lb_frame_has_lines(const lb_mi_frame *frame)
{
    return frame->at.file && frame->at.line && !is_our_library(frame);
}

/* MPI_Finalize leaves no frame of its own. */
const char *lb_frame_function(const lb_mi_frame *frame)
{
    const char *name = frame->function;
    if (strcmp(name, "ompi_mpi_finalize") == 0)
        return "MPI_Finalize";
    return name + (strncmp(name, "PMPI_", strlen("PMPI_")) == 0);
}

static bool is_mpi(const lb_mi_frame *frame)
{
    return fnmatch("?(p)mpi_*", lb_frame_function(frame), FNM_EXTMATCH | FNM_CASEFOLD) == 0 &&
           !lb_frame_has_lines(frame);
}

/* A wrapper of the clock library stands for its MPI call, unless that call has a frame itself. */
static void add_wrapper(lb_stack *stack, lb_mi_frame *frame)
{
    free(frame->at.line);
    frame->at.line = NULL;
    const char *inner = stack->count ? lb_frame_function(stack->frames[stack->count - 1]) : "";
    if (is_mpi(frame) && strcmp(inner, lb_frame_function(frame)) != 0)
        stack->frames[stack->count++] = frame;
}

/* On the clock, every system call and every checkpoint is a signal that the clock library handles,
 * and a crash is one that scheduler/rank/hold.c handles. Only the program's own handlers are kept.
 * The frames come from the inside out, so a handler's frames are dropped at its signal's frame if
 * none of them was the program's. */
static void keep_program_frames(lb_stack *stack, lb_clock_code clock, bool by_event)
{
    bool has_own = false; /* since the last signal's frame */
    size_t settled = 0;   /* So many frames are kept for sure. */
    for (size_t i = 0; i < MIN(stack->reply->frame_count, LB_STACK_MAX_FRAMES); i++) {
        lb_mi_frame *frame = &stack->reply->frames[i];
        bool is_signal = strcmp(frame->function, "<signal handler called>") == 0;
        if (strcmp(frame->function, "lb_hold_on_crash") == 0) {
            stack->count = settled = 0;
            has_own = false;
        } else if (is_signal && !has_own) {
            stack->count = settled;
        } else if (is_signal) {
            stack->frames[stack->count++] = frame;
            has_own = false;
            settled = stack->count;
        } else if (lb_is_clock_code(clock, &frame->at)) {
            add_wrapper(stack, frame);
        } else {
            stack->frames[stack->count++] = frame;
            has_own |= lb_frame_has_lines(frame) || (by_event && i == 0);
        }
    }
    stack->frames[stack->count] = NULL;
}

/* Inside an MPI call each rank is at another point of the same loop, which tells nothing. So those
 * frames are shown only for a thread that has crashed or stopped there by itself. */
lb_stack lb_stack_of(lb_debugger *session, size_t rank, long thread)
{
    const lb_debuggee *debuggee = &session->ranks[rank];
    lb_stack stack = {0};
    stack.reply =
        lb_gdb_call(lb_gdb_of(session, rank), &(lb_error){0}, NULL,
                    "-stack-list-frames --thread %ld 0 %d", thread, LB_STACK_MAX_FRAMES - 1);
    if (!stack.reply)
        return stack;
    bool by_event = debuggee->by_event && debuggee->thread == thread;
    bool shows_all = by_event || (debuggee->has_crashed && debuggee->thread == thread);
    stack.is_cut = stack.reply->frame_count >= LB_STACK_MAX_FRAMES;
    keep_program_frames(&stack, lb_clock_code_of(debuggee->process), by_event);
    for (size_t i = 0; i < stack.count && !shows_all; i++)
        if (is_mpi(stack.frames[i]) || is_our_library(stack.frames[i]))
            stack.shown = i;
    stack.own = stack.shown;
    while (stack.own < stack.count && !lb_frame_has_lines(stack.frames[stack.own]))
        stack.own++;
    return stack;
}

void lb_stack_clear(lb_stack *stack)
{
    lb_mi_free(stack->reply);
    *stack = (lb_stack){0};
}
