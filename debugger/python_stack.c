#include "debugger/python_stack.h"

#include <fnmatch.h>
#include <string.h>

#include "common/memory.h"
#include "debugger/code_range.h"
#include "debugger/python_frames.h"

static void append(lb_stack *stack, const lb_mi_frame *frame)
{
    if (stack->count < LB_STACK_MAX_FRAMES)
        stack->frames[stack->count++] = frame;
    else
        stack->is_cut = true;
}

/* Takes over the texts. To GDB, the frame is the evaluator's. */
static void append_python(lb_stack *stack, lb_python_frame frame, const lb_mi_frame *evaluator,
                          bool whole)
{
    lb_mi_frame *fresh = &stack->python[stack->python_count++];
    *fresh = (lb_mi_frame){.level = evaluator->level,
                           .function = frame.function,
                           .at = {.file = frame.file, .line = lb_format("%ld", frame.line)},
                           .path = frame.file,
                           .is_python = true};
    if (whole || fnmatch("<frozen importlib.*", frame.file, 0) != 0)
        append(stack, fresh);
}

static bool is_evaluator(const lb_mi_frame *frame)
{
    return strcmp(frame->function, LB_PYTHON_EVALUATOR) == 0;
}

/* The compiler has moved a part of the evaluator to where it has no name. So the outermost of its
 * known frames takes all Python frames that are left, or else the interpreter's innermost does. */
void lb_stack_add_python(lb_debugger *session, size_t rank, long thread, bool whole,
                         lb_stack *stack)
{
    const lb_stack native = *stack;
    size_t last = 0;
    while (last < native.count &&
           fnmatch("?(_)Py[A-Z_]*", native.frames[last]->function, FNM_EXTMATCH) != 0)
        last++;
    if (last == native.count)
        return;
    lb_gdb *gdb = lb_gdb_of(session, rank);
    lb_python python = {session->ranks[rank].process, lb_gdb_address_of(gdb, thread, "_PyRuntime"),
                        lb_gdb_address_of(gdb, thread, "Py_Version")};
    lb_python_frame frames[LB_STACK_MAX_FRAMES + 1];
    size_t count =
        lb_python_frames(python, lb_gdb_kernel_id(gdb, thread), frames, LB_COUNT(frames));
    if (count == 0)
        return;
    for (size_t i = last; i < native.count; i++)
        last = is_evaluator(native.frames[i]) ? i : last;
    lb_code_range interpreter = lb_code_around(python.process, &native.frames[last]->at);
    stack->python = lb_calloc(count, sizeof *stack->python);
    stack->count = 0;
    for (size_t i = 0, taken = 0; i < native.count; i++) {
        const lb_mi_frame *frame = native.frames[i];
        for (bool more = is_evaluator(frame) || i == last; more && taken < count; taken++) {
            append_python(stack, frames[taken], frame, whole);
            more = i == last || !frames[taken].is_entry;
        }
        bool says_little =
            i > last ? !lb_frame_has_lines(frame) : i > 0 && strcmp(frame->function, "??") == 0;
        if (whole || !(says_little || lb_code_contains(interpreter, &frame->at)))
            append(stack, frame);
    }
    stack->frames[stack->count] = NULL;
}
