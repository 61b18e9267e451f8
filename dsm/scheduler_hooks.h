/* Lets the gang scheduler's deadlock detection see the shared memory's messages and waits, which
 * bypass MPI, and tells the shared memory whether a debugger has the process. */
#pragma once

#include <stdbool.h>

/* Returns whether the job was submitted; if not, the next three do nothing. */
bool lb_scheduler_hooks_open(bool other_threads_may_act);
void lb_scheduler_hooks_note_sent(void);
void lb_scheduler_hooks_note_received(void);

/* A thread that waits calls it periodically. `what_for` completes "waits in the shared memory". */
void lb_scheduler_hooks_answer_probe(const char *what_for);

bool lb_scheduler_hooks_is_traced(void);
