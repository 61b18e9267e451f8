/* Puts Python's own frames into the stack of a thread that runs Python, each in the place of the
 * call of the evaluator that runs it. Other threads' stacks stay as they are. */
#pragma once

#include "debugger/stack.h"

/* Unless `whole` is set, the interpreter's frames and nameless ones are left out, and so are
 * importlib's, as in Python's own tracebacks. */
void lb_stack_add_python(lb_debugger *session, size_t rank, long thread, bool whole,
                         lb_stack *stack);
