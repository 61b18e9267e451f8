#include "debugger/stack.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/param.h>

#include "debugger/code_range.h"
#include "debugger/python_stack.h"
#include "scheduler/rank/mpi_error.h"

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
static void keep_program_frames(lb_stack *stack, lb_code_range clock, bool by_event)
{
    bool has_own = false; /* since the last signal's frame */
    size_t settled = 0;   /* So many frames are kept for sure. */
    for (size_t i = 0; i < MIN(stack->reply->frame_count, LB_STACK_MAX_FRAMES); i++) {
        lb_mi_frame *frame = &stack->reply->frames[i];
        bool is_signal = strcmp(frame->function, "<signal handler called>") == 0;
        bool is_error = strcmp(frame->function, LB_MPI_ERROR_FUNCTION) == 0;
        stack->is_at_mpi_error |= is_error;
        if (is_error || strcmp(frame->function, "lb_hold_on_crash") == 0) {
            stack->count = settled = 0;
            has_own = false;
        } else if (is_signal && !has_own) {
            stack->count = settled;
        } else if (is_signal) {
            stack->frames[stack->count++] = frame;
            has_own = false;
            settled = stack->count;
        } else if (lb_code_contains(clock, &frame->at)) {
            add_wrapper(stack, frame);
        } else {
            stack->frames[stack->count++] = frame;
            has_own |= lb_frame_has_lines(frame) || (by_event && i == 0);
        }
    }
    stack->frames[stack->count] = NULL;
}

/* The innermost frame with a name, if those inside it are of the same library. Since 2.41, glibc
 * makes the system calls that can wait from a function of its own, whose name it does not export.
 */
static size_t first_named(const lb_stack *stack, pid_t process)
{
    size_t i = 0;
    while (i < stack->count && strcmp(stack->frames[i]->function, "??") == 0)
        i++;
    bool is_caller =
        i > 0 && i < stack->count &&
        lb_code_contains(lb_code_around(process, &stack->frames[0]->at), &stack->frames[i]->at);
    return is_caller ? i : 0;
}

/* Inside an MPI call each rank is at another point of the same loop, which tells nothing. So those
 * frames are shown only for a thread that has crashed or stopped at a breakpoint or a step there.
 * An MPI error, or a watched variable that MPI writes, is a matter of the call as a whole. */
static lb_stack stack_of(lb_debugger *session, size_t rank, long thread, bool whole)
{
    const lb_debuggee *debuggee = &session->ranks[rank];
    lb_stack stack = {0};
    stack.reply =
        lb_gdb_call(lb_gdb_of(session, rank), &(lb_error){0}, NULL,
                    "-stack-list-frames --thread %ld 0 %d", thread, LB_STACK_MAX_FRAMES - 1);
    if (!stack.reply)
        return stack;
    bool is_selected = debuggee->thread == thread;
    bool by_event = is_selected && debuggee->by_event &&
                    (!debuggee->at_watchpoint ||
                     (stack.reply->frame_count && lb_frame_has_lines(stack.reply->frames)));
    stack.is_cut = stack.reply->frame_count >= LB_STACK_MAX_FRAMES;
    keep_program_frames(&stack, lb_clock_code_of(debuggee->process), by_event);
    lb_stack_add_python(session, rank, thread, whole, &stack);
    bool shows_all = !stack.is_at_mpi_error && (by_event || (is_selected && debuggee->has_crashed));
    stack.shown = shows_all ? 0 : first_named(&stack, debuggee->process);
    for (size_t i = 0; i < stack.count && !shows_all; i++)
        if (is_mpi(stack.frames[i]) || is_our_library(stack.frames[i]))
            stack.shown = i;
    stack.own = stack.shown;
    while (stack.own < stack.count && !lb_frame_has_lines(stack.frames[stack.own]))
        stack.own++;
    stack.selected = stack.own;
    for (size_t i = 0; is_selected && i < debuggee->frames_up; i++)
        stack.selected = lb_stack_caller(&stack, stack.selected);
    return stack;
}

lb_stack lb_stack_of(lb_debugger *session, size_t rank, long thread)
{
    return stack_of(session, rank, thread, false);
}

lb_stack lb_whole_stack_of(lb_debugger *session, size_t rank, long thread)
{
    return stack_of(session, rank, thread, true);
}

size_t lb_stack_caller(const lb_stack *stack, size_t frame)
{
    while (frame < stack->count && ++frame < stack->count &&
           !lb_frame_has_lines(stack->frames[frame]))
        continue;
    return frame;
}

void lb_stack_clear(lb_stack *stack)
{
    for (size_t i = 0; i < stack->python_count; i++) {
        free(stack->python[i].function);
        free(stack->python[i].at.file);
        free(stack->python[i].at.line);
    }
    free(stack->python);
    lb_mi_free(stack->reply);
    *stack = (lb_stack){0};
}

lb_mi_record *lb_call_in_scope(lb_debugger *session, size_t rank, const char *command,
                               const char *words, const char *text, lb_error *error)
{
    long thread = session->ranks[rank].thread;
    lb_stack stack = lb_stack_of(session, rank, thread);
    size_t frame = stack.selected < stack.count ? stack.selected : 0;
    bool is_python = stack.frames[frame] && stack.frames[frame]->is_python;
    lb_mi_record *result = NULL;
    bool is_unknown = false;
    do {
        result =
            lb_gdb_call(lb_gdb_of(session, rank), error, text, "%s --thread %ld --frame %ld %s",
                        command, thread, lb_frame_level(stack.frames[frame]), words);
        is_unknown = !result && strncmp(error->text, "No symbol ", strlen("No symbol ")) == 0;
        frame = lb_stack_caller(&stack, frame);
    } while (is_unknown && frame < stack.count);
    if (is_unknown && is_python)
        lb_bad_input(error, "%s Python's variables cannot be read.", error->text);
    lb_stack_clear(&stack);
    return result;
}
